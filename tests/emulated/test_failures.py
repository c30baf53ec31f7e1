# SPDX-License-Identifier: GPL-2.0
"""The benchmark of contrast: real failures of the kernel, against the lines that cause them.

The guest records, and this machine reports, since reading debug information is slow there.
`make bench-contrast` prints the table that docs/contrast.md sums up.
"""
import base64
import gzip
import json
import os

import pytest

import lab
from brbelab import linux
from failures import cases
from product import boot, top_path
from symbols import ROOT, functions, llvm_frames, output

ROUNDS = 40
SETS = {"tuning": cases.TUNING, "held out": cases.HELD_OUT}
CASES = [case for members in SETS.values() for case in members]
BRBED = os.path.join(os.environ.get("BRBED_BUILD", ROOT / "build"), "brbed")


def record(records, folder):
    scripts = {case.name: f"brbed trace {case.trigger} --by {case.by} -o case.data -- "
                          f"./failures {case.name} {ROUNDS} >/dev/null; gzip <case.data | base64"
               for case in CASES}
    results = boot(scripts, f"--records={records}", *lab.OWN_CLOCK, copy=[cases.build()])
    for name, result in results.items():
        (folder / name).write_bytes(gzip.decompress(base64.b64decode(result.output())))
    return folder


@pytest.fixture(scope="module")
def recordings(request, tmp_path_factory):
    return {records: record(records, tmp_path_factory.mktemp(f"records{records}-"))
            for records in request.config.getoption("--records")}


def report(file, *options):
    (trigger,) = json.loads(output(BRBED, "report", file, "--format=json", *options))["triggers"]
    return trigger


def rank(case, rows):
    """Of the true line among the group's rows, from 1, or None. It may be an inlined caller."""
    for number, frames in enumerate(rows, 1):
        if any(file.endswith(case.file) and case.first <= line <= case.last
               for file, line in frames):
            return number
    return None


def rows_of(case, trigger):
    return [row for row in trigger["contrast"] if row["group"] == case.group]


def rank_with_code(case, file, vmlinux):
    places = [row["at"] for row in rows_of(case, report(file, "--vmlinux", vmlinux, "--limit=1"))]
    return rank(case, [[(frame.get("file", ""), frame.get("line", 0))
                        for frame in (place, *place.get("inlined_in", []))] for place in places])


def rank_without_code(case, file, vmlinux, starts):
    """brbed sees the records alone, and LLVM then says which lines it meant."""
    rows = rows_of(case, report(file, "--limit=1"))
    assert rows and "origin" not in {row["role"] for row in rows}, case.name
    places = [row["at"] for row in rows]
    addresses = [starts[place["symbol"]] + int(place["offset"], 16) for place in places]
    return rank(case, [[(frame["FileName"], frame["Line"]) for frame in frames]
                       for frames in llvm_frames(vmlinux, addresses)])


def print_score(title, ranks, capsys):
    first, near = [sum(0 < (number or 0) <= worst for number in ranks.values())
                   for worst in (1, 3)]
    misses = [f"{name} ({number or 'absent'})" for name, number in ranks.items() if number != 1]
    with capsys.disabled():
        print(f"\n{title}: {first} of {len(ranks)} first, {near} in the top three. "
              f"Not first: {', '.join(misses) or 'none'}")


def test_the_true_lines_are_those_of_the_source():
    linux.kernel("patched")
    for case in CASES:
        source = (linux.Tree("patched").source / case.file).read_text().splitlines()
        assert case.text in source[case.first - 1], case.name


@pytest.mark.parametrize("name", SETS)
def test_each_true_line_has_its_rank(recordings, vmlinux, capsys, name):
    for records, folder in recordings.items():
        ranks = {case.name: rank_with_code(case, folder / case.name, vmlinux)
                 for case in SETS[name]}
        print_score(f"{name}, {records} records", ranks, capsys)
        if records == 64:
            assert ranks == {case.name: cases.NOT_FIRST.get(case.name, 1) for case in SETS[name]}


@pytest.mark.parametrize("name", SETS)
def test_the_records_alone_give_a_ranking_that_claims_no_origin(recordings, vmlinux, capsys, name):
    starts = {symbol: address for address, _, symbol in functions(vmlinux)}
    ranks = {case.name: rank_without_code(case, recordings[64] / case.name, vmlinux, starts)
             for case in SETS[name]}
    print_score(f"{name}, 64 records, no vmlinux", ranks, capsys)
    assert ranks == {case: cases.NOT_FIRST_WITHOUT_CODE.get(case, 1) for case in ranks}


def overflows(case, file):
    """Whether the good call's history no longer holds its start."""
    trigger = report(file, "--depth=64", "--limit=1000")
    good = next(row["group"] for row in trigger["groups"] if not row["group"].startswith("-"))
    return not any(branch["to"] and branch["to"].get("symbol") == case.trigger.split(":")[1]
                   and branch["type"].endswith("call")
                   for branch in top_path(trigger, good)["branches"])


@pytest.mark.parametrize("name", SETS)
def test_half_of_the_good_runs_overflow_the_buffer(recordings, capsys, name):
    count = sum(overflows(case, recordings[64] / case.name) for case in SETS[name]
                if case.by == "ret")
    with capsys.disabled():
        print(f"\n{name}: the good call overflows 64 records in {count} of {len(SETS[name])}")
    assert 2 * count >= len(SETS[name])
