# SPDX-License-Identifier: GPL-2.0
"""With a COMMAND, uprobes go into its processes alone, and into all of those."""
import json
import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import groups_of, wait_until

pytestmark = [pytest.mark.usefixtures("privileged"), pytest.mark.lane("uprobes")]


@pytest.fixture(scope="module")
def family(compile_program):
    return compile_program("family.c")


@pytest.fixture
def greetings(brbed, family):
    def run(*command, kind="uprobe", by="arg0"):
        result = brbed("trace", f"{kind}:{family}:greet", "--by", by, "--format=json", "--",
                       *command)
        assert "ended with status" not in result.stderr
        return groups_of(json.loads(result.stdout)["triggers"][0]), result.stderr
    return run


@pytest.mark.parametrize("kind, by", [("uprobe", "arg0"), ("uretprobe", "ret")])
@pytest.mark.parametrize("steps", ["", "fork fork", "exec fork exec", "thread fork thread",
                                   "nobody fork exec fork", "fork nobody exec thread"])
def test_no_call_of_a_descendant_is_missed(greetings, family, steps, kind, by):
    steps = steps.split()
    expected = Counter(map(str, range(len(steps) + 1))) + Counter(["-1"] * steps.count("thread"))
    assert greetings(family, *steps, kind=kind, by=by)[0] == expected


def test_siblings_keep_their_probes_as_others_end(greetings, family):
    cpu = str(min(os.sched_getaffinity(0)))
    assert greetings("taskset", "-c", cpu, family, "crowd")[0]["-2"] == 50 * sum(range(21))


@pytest.fixture
def setgid_env(tmp_path):
    path = shutil.copy("/usr/bin/env", tmp_path)
    os.chown(path, 0, 12345)
    os.chmod(path, 0o2755)
    return path


def test_a_command_that_changes_its_privileges_misses_nothing(greetings, family, setgid_env):
    groups, said = greetings(setgid_env, family, "fork")
    assert groups == {"1": 1, "0": 1} and "warning" not in said


def test_the_probes_follow_a_descendant_that_changes_its_privileges(greetings, family, setgid_env):
    groups, said = greetings("sh", "-c", f"{setgid_env} sh -c 'sleep 1; {family}'; {family}")
    assert groups == {"0": 2} and "probes are now in every process" in said


def test_without_tracefs_the_probes_go_everywhere_and_count_only_the_command(binary, family):
    """A read-only mount stands for any kernel that cannot confine them."""
    script = 'mount -t tracefs none /sys/kernel/tracing; mount -o remount,bind,ro "$0"; exec "$@"'
    result = subprocess.run(
        ["unshare", "-m", "sh", "-ec", script, "/sys/kernel/tracing", binary, "trace",
         f"uretprobe:{family}:greet", "--by=ret", "--format=json", "--", family, "fork", "exec"],
        capture_output=True, check=True)
    assert groups_of(json.loads(result.stdout)["triggers"][0]) == {"0": 1, "1": 1, "2": 1}


def in_tracefs(script, *arguments):
    start = "mount -t tracefs none /sys/kernel/tracing; cd /sys/kernel/tracing; "
    return subprocess.check_output(["unshare", "-m", "sh", "-c", start + script, *arguments],
                                   text=True)


def definitions():
    return set(re.findall(r"brbed/\S+", in_tracefs("cat uprobe_events")))


def code_of(process, path):
    """The program's instructions, as they are in the process's memory."""
    line, = (line for line in Path(f"/proc/{process}/maps").read_text().splitlines()
             if line.endswith(str(path)) and " r-xp " in line)
    start, end = (int(number, 16) for number in line.split()[0].split("-"))
    with open(f"/proc/{process}/mem", "rb") as memory:
        return os.pread(memory.fileno(), end - start, start)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=lambda one: one.name)
def test_a_bystanders_code_is_untouched_and_nothing_is_left_behind(binary, family, ending):
    def start(*command):
        process = subprocess.Popen([*command, family, "wait"], stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, text=True)
        assert process.stdout.readline() == "waiting\n"
        return process

    before = definitions()
    with start() as older:
        original = code_of(older.pid, family)
        with start(binary, "trace", f"uprobe:{family}:greet", f"uretprobe:{family}:greet",
                   "--") as trace, start() as younger:
            command = int(subprocess.check_output(["pgrep", "-P", str(trace.pid), "family"]))
            assert code_of(command, family) != original
            assert code_of(older.pid, family) == code_of(younger.pid, family) == original
            own = definitions() - before
            assert own
            trace.send_signal(ending)
            trace.wait()
            assert ending == signal.SIGKILL or not own & definitions()
            wait_until(lambda: not own & definitions(), "the definitions to go")


def test_a_definition_that_is_not_open_is_removed_only_by_the_last_brbed(binary, family):
    """It may be another's that is about to be opened, or one that a killed brbed has left."""
    trace, name = [binary, "trace", f"uprobe:{family}:greet", "--", family], "brbed/p00000000_0"
    with subprocess.Popen([*trace, "wait"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as first:
        assert first.stdout.readline() == "waiting\n"
        in_tracefs('echo "$0" >>uprobe_events', f"p:{name} {family}:0x0")
        subprocess.run([*trace, "fork"], check=True, capture_output=True)
        assert name in definitions()
        first.communicate()
    assert name not in definitions()
