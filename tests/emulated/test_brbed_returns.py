# SPDX-License-Identifier: GPL-2.0
"""Return probes on arm64: the live tests' programs, on emulated BRBE."""
import json
import subprocess
from collections import Counter

import lab
import pytest
from brbelab.cache import CACHE, CHECKOUT
from product import boot, groups_of

PROGRAMS = CHECKOUT / "tests/live/programs"
FOLLOWED = ["thrower", "catcher", "jumper", "depth", "tail", "tail_of_tail", "tail_to_thrower",
            "cases", "rarely"]
MISSED = ["tail_by_pointer", "tail_by_table"]
TRACE = "brbed trace --format json --source callstack"
SCRIPTS = {
    **{name: f"./exits {name} >&2; {TRACE} uretprobe:exits:{name} --by ret -- ./exits {name}"
       for name in FOLLOWED + MISSED},
    "go": f"{TRACE} uprobe:stacks:main.deep uretprobe:stacks:main.deep -- ./stacks",
    "go arguments": f"{TRACE} uprobe:stacks:main.many --by arg8 -- ./stacks",
}


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("returns")
    subprocess.run(["aarch64-linux-gnu-g++", "-O2", "-static", "-mbranch-protection=standard", "-o",
                    folder / "exits", PROGRAMS / "exits.cc"], check=True)
    subprocess.run(["env", "GOARCH=arm64", f"GOCACHE={CACHE}/go", "go", "build", "-o",
                    folder / "stacks", PROGRAMS / "stacks.go"], check=True)
    return boot(SCRIPTS, *lab.OWN_CLOCK, copy=[folder / "exits", folder / "stacks"])


def reports(result):
    return json.loads(result.output())["triggers"]


@pytest.mark.parametrize("function", FOLLOWED)
def test_the_results_are_those_that_the_program_prints_without_brbed(guest, function):
    printed = guest[function].stderr.split()
    plain, traced = printed[:len(printed) // 2], printed[len(printed) // 2:]
    trigger, = reports(guest[function])
    assert traced == plain and groups_of(trigger) == Counter(plain)
    assert sum(trigger["hits"].values()) == len(plain) > 0


@pytest.mark.parametrize("function", MISSED)
def test_a_tail_call_through_a_pointer_is_missed(guest, function):
    assert +Counter(reports(guest[function])[0]["hits"]) == {"captured": 4, "missed": 8}


def test_go_runs_to_its_end_and_each_call_counts_once(guest):
    assert guest["go"].stderr.split() == ["126", "-1", "2"]
    assert [one["hits"]["captured"] for one in reports(guest["go"])] == [4 * 51] * 2
    assert groups_of(reports(guest["go arguments"])[0]) == {"18": 1}
