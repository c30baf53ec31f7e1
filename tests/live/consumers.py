# SPDX-License-Identifier: GPL-2.0
"""Runs brbed's exports through the tools that they are for. Each returns counts by function."""
import re
import subprocess
from collections import Counter


def run(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path))[1]


def pprof(export, *options):
    text = run("go", "tool", "pprof", "-top", "-nodefraction=0", *options, export)
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +\d+ +\S+% +(.+)$", text, re.MULTILINE)
    return Counter({name: int(flat) for flat, name in rows})


def profgen(export, program):
    """Leaves the profile for clang beside the export, with the suffix .prof."""
    profile = export.with_suffix(".prof")
    run("llvm-profgen-19", f"--binary={program}", f"--unsymbolized-profile={export}",
        "--use-offset=0", "--format=text", f"--output={profile}")
    rows = re.findall(r"^(\S+):(\d+):\d+$", profile.read_text(), re.MULTILINE)
    return Counter({name: int(total) for name, total in rows})


def runs_in_stubs(export, program):
    """BOLT does not take the PLT apart, so it can match no run there."""
    stubs = [range(int(start, 16), int(start, 16) + int(size, 16)) for start, size in
             re.findall(r" \.plt\S* +\w+ +(\w+) \w+ (\w+)", run("readelf", "-SW", program))]
    lines = map(str.split, export.read_text().splitlines())
    return sum(int(line[3]) for line in lines
               if line[0] == "F" and any(int(line[1], 16) in stub for stub in stubs))


def perf2bolt(export, program):
    """Taken branches by the function that they land in. Leaves the profile as .fdata."""
    profile = export.with_suffix(".fdata")
    # It goes by the name that it is run under, and takes perf2bolt-19 for llvm-bolt.
    log = run("/usr/lib/llvm-19/bin/perf2bolt", program, "--pa", "-p", export, "-o", profile)
    assert f"mismatching disassembled function contents: {runs_in_stubs(export, program)} " in log
    counts = Counter()
    for line in profile.read_text().splitlines():
        _, _, _, _, target, _, _, count = line.split()
        counts[target.split("/")[0]] += int(count)
    return counts


def hottest(counts):
    return counts.most_common(1)[0][0]
