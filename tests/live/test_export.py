# SPDX-License-Identifier: GPL-2.0
"""Exports of a real program's branches, found by single-stepping, through their consumers."""
import re
import subprocess
import urllib.request
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

import consumers
import perfdata as pd
from consumers import hottest, run

SOURCE = Path(__file__).parent / "programs/hot.c"
FLAGS = ["-O2", "-gline-tables-only", "-fdebug-info-for-profiling"]
ROUNDS = 12
DEPTH = 32


@dataclass
class Subject:
    program: Path
    recording: Path
    arrivals: Counter  # taken branches by the function, or library, that they land in
    edges: Counter     # (from, to) at link time, with None for an end outside the program


def disassemble(program):
    """The function of each instruction, and the address of the next one."""
    listing = run("objdump", "-d", "--no-show-raw-insn", program)
    addresses, function = {}, None
    for label, address in re.findall(r"^(?:\w+ <(.+)>:| +(\w+):\t.*)$", listing, re.MULTILINE):
        function = label or function
        if address:
            addresses[int(address, 16)] = function
    return addresses, dict(zip(addresses, list(addresses)[1:]))


def step_through(stepper, program, is_pie):
    """The program's executable mappings, its load bias, and each address that it ran."""
    maps, steps = run(stepper, program, ROUNDS).split("\n\n")
    rows = [line.split() for line in maps.splitlines()]
    bias = int(rows[0][0].split("-")[0], 16) if is_pie else 0
    mappings = [(row[5], *(int(part, 16) for part in row[0].split("-")), int(row[2], 16))
                for row in rows if "x" in row[1] and row[5].startswith("/")]
    return mappings, bias, [int(step, 16) for step in steps.split()]


def record_subject(compile_program, is_pie, branch_filter=pd.ANY):
    program = compile_program("hot.c", *FLAGS, "-Wl,--emit-relocs,--build-id",
                              *(["-fpie", "-pie"] if is_pie else ["-fno-pie", "-no-pie"]),
                              compiler="clang-19")
    functions, following = disassemble(program)
    mappings, bias, steps = step_through(compile_program("stepper.c"), program, is_pie)
    taken = [(source, target) for source, target in zip(steps, steps[1:])
             if (source - bias in functions or target - bias in functions)
             and following.get(source - bias) != target - bias]

    def library(address):
        return next(Path(path).name for path, start, end, _ in mappings if start <= address < end)

    event = pd.Event(filter=branch_filter)
    records = [event.mmap(path, start, end - start, offset)
               for path, start, end, offset in mappings]
    records += [event.sample(taken[at:at + DEPTH][::-1], 1000 + at)
                for at in range(0, len(taken), DEPTH)]
    recording = program.with_suffix(".data")
    build_ids = b"".join(pd.build_id_record(path, bytes.fromhex(consumers.build_id(path)))
                         for path, *_ in mappings)
    recording.write_bytes(pd.file_mode([event], records, features={2: build_ids}))
    edges = Counter(tuple(end - bias if end - bias in functions else None for end in branch)
                    for branch in taken)
    return Subject(program, recording,
                   Counter(functions.get(target - bias) or library(target) for _, target in taken),
                   edges)


@pytest.fixture(scope="module", params=[True, False], ids=["pie", "fixed"])
def subject(compile_program, request):
    subject = record_subject(compile_program, request.param)
    assert subject.arrivals["hot"] >= 99 * ROUNDS
    return subject


@pytest.fixture
def export(brbed, tmp_path):
    def write(recording, name, *options):
        result = brbed("report", recording, "--format", name, *options, text=False)
        (tmp_path / name).write_bytes(result.stdout)
        return tmp_path / name, result.stderr.decode()
    return write


def test_pprof(subject, export):
    path, _ = export(subject.recording, "pprof")
    counts = consumers.pprof(path)
    assert hottest(counts) == "hot"
    assert [counts[name] for name in ("hot", "warm", "main", "cold")] == \
        [subject.arrivals[name] for name in ("hot", "warm", "main", "cold")]
    assert re.search(r"hot \S*hot\.c:2[2-4]$", hottest(consumers.pprof(path, "-lines")))
    assert consumers.pprof(path, "-tagfocus=trigger=cycles") == counts


def test_profgen_makes_a_profile_that_clang_uses(subject, export):
    path, warnings = export(subject.recording, "profgen")
    counts = consumers.profgen(path, subject.program)
    assert hottest(counts) == "hot" and counts["warm"] > 0 and "cold" not in counts
    assert "biased" not in warnings

    code = run("clang-19", *FLAGS, "-Werror", f"-fprofile-sample-use={path.with_suffix('.prof')}",
               "-S", "-emit-llvm", "-o", "-", SOURCE)
    node = re.search(r"^define .*@hot\(.*!prof (!\d+)", code, re.MULTILINE)[1]
    entries = int(re.search(rf'^{node} = !{{!"function_entry_count", i64 (-?\d+)', code, re.M)[1])
    assert entries > 0
    assert "branch_weights" in code


def test_bolt_makes_a_profile_that_optimises(subject, export, tmp_path):
    path, warnings = export(subject.recording, "bolt")
    assert hottest(consumers.perf2bolt(path, subject.program)) == "hot"
    assert f"the profile of {subject.program}" in warnings and "biased" not in warnings

    log = run("llvm-bolt-19", subject.program, "-data", path.with_suffix(".fdata"),
              "-reorder-blocks=ext-tsp", "-o", tmp_path / "optimised")
    assert "invalid (possibly stale) profile" not in log
    assert re.search(r"\b[3-9] out of \d+ functions in the binary .* have non-empty", log), log
    run(tmp_path / "optimised", 3)


def test_branches_are_those_that_ran_at_link_time_addresses(subject, export):
    def address(text):
        return None if text == "X:0" else int(text, 16)

    lines = map(str.split, export(subject.recording, "bolt")[0].read_text().splitlines())
    assert {(address(line[1]), address(line[2])): int(line[3])
            for line in lines if line[0] == "B"} == subject.edges


def test_binary_chooses_the_object(subject, export, brbed):
    path, warnings = export(subject.recording, "bolt", "--binary", "elsewhere/libc.so.6")
    arrivals = [line.split() for line in path.read_text().splitlines() if line.startswith("B X:0")]
    assert sum(int(line[3]) for line in arrivals) == subject.arrivals["libc.so.6"] >= ROUNDS
    assert warnings == ""
    for name in ("bolt", "profgen", "pprof"):
        result = brbed("report", subject.recording, "--format", name, "--binary", "other", status=1)
        assert result.stdout == "" and "nothing was captured in other" in result.stderr


def test_a_filtered_recording_gives_no_runs(compile_program, export):
    path, warnings = export(record_subject(compile_program, True, pd.COND).recording, "bolt")
    assert "F " not in path.read_text() and "no straight runs" in warnings


def test_a_missing_binary_is_named(brbed, tmp_path):
    event, path = pd.Event(), tmp_path / "perf.data"
    path.write_bytes(pd.file_mode([event], [event.mmap2("/no/such/file", 0x1000, 0x1000, b"1234"),
                                            event.sample([(0x1010, 0x1020)])]))
    result = brbed("report", path, "--format", "profgen", status=1)
    assert result.stdout == ""
    assert "/no/such/file, which was not found" in result.stderr


def test_a_recording_without_build_ids_needs_symfs(subject, export, brbed, tmp_path):
    data, path = subject.recording.read_bytes(), tmp_path / "perf.data"
    path.write_bytes(pd.pipe_mode([pd.Event()], [record for _, record in pd.split_records(data)]))
    assert "--symfs /" in brbed("report", path, "--format", "bolt", status=1).stderr
    assert export(path, "bolt", "--symfs", "/")[0].read_text() == \
        export(subject.recording, "bolt")[0].read_text()


def test_served_exports(subject, binary, tmp_path):
    command = [binary, "serve", "--recording", subject.recording, "--listen", "127.0.0.1:0"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            urls = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in daemon.stderr)
            route = f"{next(filter(None, urls))[0]}/api/v1/triggers/cycles/export"
            for name in ("pprof", "profgen", "bolt"):
                with opener.open(f"{route}?format={name}", timeout=30) as reply:
                    (tmp_path / name).write_bytes(reply.read())
        finally:
            daemon.terminate()
    assert hottest(consumers.pprof(tmp_path / "pprof")) == "hot"
    assert hottest(consumers.profgen(tmp_path / "profgen", subject.program)) == "hot"
    assert hottest(consumers.perf2bolt(tmp_path / "bolt", subject.program)) == "hot"
