# SPDX-License-Identifier: GPL-2.0
"""`brbed trace -o` on this host, with call stacks. The lab's tests have the branches."""
import os
import re
import resource
import struct
import subprocess
from pathlib import Path

import pytest

import consumers
from perfdata import data_section, lasting_part, perf, split_records, triggers_of

SIGNALS = ["signal:signal_generate", "--source", "callstack", "--branches", "any,u,k"]
RUNS = 3


@pytest.fixture(scope="module")
def program(compile_program):
    return compile_program("hot.c", "-static", "-Wl,--build-id")


@pytest.fixture(scope="module")
def traced(privileged, brbed, program):
    """A recording, and the report that the trace printed."""
    path = program.with_name("signals.data")
    result = brbed("trace", *SIGNALS, "signal:signal_deliver", "--where", "sig == 23",
                   "--by", "sig", "--depth", 20, "-o", path, "--format", "json", "--",
                   "sh", "-c", f"{program}; " * RUNS + "true")
    assert triggers_of(result)[0]["hits"]["captured"] == RUNS
    return path, triggers_of(result)


def test_the_report_is_the_traces(brbed, traced):
    path, triggers = traced
    reported = triggers_of(brbed("report", path, "--format", "json"))
    assert list(map(lasting_part, reported)) == list(map(lasting_part, triggers))
    assert [trigger["source"] for trigger in reported] == ["callstack"] * 2
    assert reported[0]["hits"]["filtered"] > 0


def test_perf_reads_call_chains_and_no_branches(traced, program):
    path, triggers = traced
    samples = perf("script", "-i", path, "-F", "comm,event,ip,sym,dso").strip().split("\n\n")
    generated = [sample for sample in samples if "signal:signal_generate" in sample]
    assert len(generated) == RUNS
    for sample in generated:
        assert sample.split()[0] == "hot"
        frames = re.findall(r"^\s+[0-9a-f]+ (\S+) \((.+)\)$", sample, re.MULTILINE)
        assert frames[0] == (triggers[0]["paths"][0]["frames"][0]["symbol"], "[kernel.kallsyms]")
        assert any("pthread_kill" in name and file == str(program) for name, file in frames)
    assert "BRANCH_STACK" not in perf("evlist", "-v", "-i", path)
    assert "signal:signal_generate" in perf("report", "--stdio", "-i", path)


def test_build_ids(traced, program):
    listed = perf("buildid-list", "-i", traced[0])
    assert f"{consumers.build_id(program)} {program}" in listed
    assert f"{perf('buildid-list', '-k').strip()} [kernel.kallsyms]" in listed


def test_only_its_owner_can_read_it(traced):
    assert traced[0].stat().st_mode & 0o777 == 0o600


def test_a_cut_off_trace_keeps_its_names(brbed, traced, tmp_path):
    data = traced[0].read_bytes()
    last = [record for kind, record in split_records(data) if kind == 9][-1]
    (tmp_path / "cut").write_bytes(data[:data.index(last, data_section(data)[0]) + 20])
    result = brbed("report", tmp_path / "cut", "--format", "json", status=1)
    assert "cut off" in result.stderr
    assert sum(trigger["hits"]["captured"] for trigger in triggers_of(result)) == \
        sum(trigger["hits"]["captured"] for trigger in traced[1]) - 1
    assert triggers_of(result)[0]["paths"][0]["group"] == traced[1][0]["paths"][0]["group"]


def test_a_later_version_is_refused(brbed, traced, tmp_path):
    data = bytearray(traced[0].read_bytes())
    assert data[104:120] == b"BRBEDREC" + struct.pack("<Q", 1)
    data[112] = 2
    (tmp_path / "later").write_bytes(data)
    assert "version 2 of brbed's format" in brbed("report", tmp_path / "later", status=1).stderr


def test_call_stacks_go_to_pprof_and_to_no_compiler(brbed, traced, tmp_path):
    path, triggers = traced
    (tmp_path / "pprof").write_bytes(brbed("report", path, "--format", "pprof", text=False).stdout)
    counts = consumers.pprof(tmp_path / "pprof", "-tagfocus=trigger=signal:signal_generate")
    assert +counts == {triggers[0]["paths"][0]["frames"][0]["symbol"]: RUNS}
    for name in ("bolt", "profgen", "brstack"):
        result = brbed("report", path, "--format", name, status=1)
        assert result.stdout == "" and "the source is callstack" in result.stderr


def test_a_trace_with_no_hits(privileged, brbed, tmp_path):
    brbed("trace", *SIGNALS, "--where", "sig == 23", "-o", tmp_path / "quiet", "--", "true")
    [trigger] = triggers_of(brbed("report", tmp_path / "quiet", "--format", "json"))
    assert trigger["hits"]["captured"] == 0 and trigger["paths"] == []
    assert perf("script", "-i", tmp_path / "quiet") == ""


@pytest.mark.parametrize("arguments", [["no_such:tracepoint", "--", "true"],
                                       [*SIGNALS, "--", "/no/such/command"]],
                         ids=["trigger", "command"])
def test_a_trace_that_fails_to_start_keeps_the_old_file(privileged, brbed, tmp_path, arguments):
    (tmp_path / "old").write_text("precious")
    brbed("trace", "-o", tmp_path / "old", *arguments, status=1)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"old": b"precious"}


def test_a_write_that_fails_later_still_gives_the_report(privileged, brbed, program, tmp_path):
    (tmp_path / "old").write_text("precious")
    result = brbed("trace", *SIGNALS, "--where", "sig == 23", "-o", tmp_path / "old", "--format",
                   "json", "--", "sh", "-c", f"{program}; " * 50, status=1,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)))
    assert "old: File too large" in result.stderr
    assert triggers_of(result)[0]["hits"]["captured"] == 50
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"old": b"precious"}


def test_a_link_is_followed(privileged, brbed, tmp_path):
    (tmp_path / "target").write_text("old")
    (tmp_path / "link").symlink_to("target")
    brbed("trace", *SIGNALS, "-o", tmp_path / "link", "--", "true")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "target").read_bytes().startswith(b"PERFILE2")


@pytest.mark.parametrize("path, cause", [
    ("full", "No space left on device"), ("absent/file", "No such file or directory"),
    (".", "Is a directory"), ("fifo", "the name of a file"), ("-", "the name of a file"),
    ("/dev/stdout", "not a descriptor"), ("dangling", "a link to a file that does not exist"),
    ("twin", "other hard links")])
def test_a_bad_path_is_refused_before_the_command_runs(privileged, brbed, tmp_path, path, cause):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "dangling").symlink_to("nothing")
    (tmp_path / "first").touch()
    os.link(tmp_path / "first", tmp_path / "twin")
    os.mknod(tmp_path / "full", Path("/dev/full").stat().st_mode, Path("/dev/full").stat().st_rdev)
    result = brbed("trace", *SIGNALS, "-o", path, "--", "touch", "ran", cwd=tmp_path, status=1)
    assert cause in result.stderr
    assert sorted(os.listdir(tmp_path)) == ["dangling", "fifo", "first", "full", "twin"]


@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/stderr", "/proc/self/fd/1", "log"])
def test_the_file_that_output_is_redirected_to_is_never_replaced(
        privileged, binary, tmp_path, path):
    (tmp_path / "log").write_text("precious\n")
    with (tmp_path / "log").open("a") as log:
        status = subprocess.call([binary, "trace", *SIGNALS, "-o", path, "--", "true"],
                                 stdout=log, stderr=log, cwd=tmp_path)
    text = (tmp_path / "log").read_text()
    assert status == 1 and text.startswith("precious\n") and "cannot write a recording" in text


def test_a_recording_that_cannot_take_its_name_is_kept(privileged, brbed, tmp_path):
    result = brbed("trace", *SIGNALS, "-o", "out", "--", "mkdir", "out", cwd=tmp_path, status=1)
    draft, = tmp_path.glob("out.*")
    assert f"the recording is in {draft.name}" in result.stderr
    assert len(triggers_of(brbed("report", draft, "--format", "json"))) == 1
