# SPDX-License-Identifier: GPL-2.0
"""`brbed report` on public recordings, and on every layout that a perf.data can have."""
import csv
import json
import os
import pty
import re
import struct
import subprocess
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest

import perfdata as pd
from perfdata import PUBLIC, Event, needs_public, parse_brstack, perf, triggers_of

TOTALS = list(csv.DictReader((PUBLIC / "totals.tsv").read_text().splitlines(), delimiter="\t")
              if PUBLIC.is_dir() else [])
NAMES = [row["file"] for row in TOTALS]
BASE = 0x400000
EXAMPLE = Path(__file__).resolve().parents[2] / "examples/udp-drops.data"


@pytest.fixture
def report(brbed, tmp_path):
    """Reports on these bytes, from a file or through a pipe."""
    def run(data, *options, piped=False, status=0):
        path = tmp_path / "perf.data"
        path.write_bytes(data)
        result = brbed("report", "-" if piped else path, *options, input=data if piped else b"",
                       text=False, status=status)
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        return result
    return run


def as_json(report, data, *options, **how):
    return triggers_of(report(data, "--format", "json", "--limit", 10**6, *options, **how))


def stacks(count=3):
    """Snapshots that differ in every field."""
    return [[(BASE + 0x100 * n + 8 * i, BASE + 0x4000 + 0x100 * n + i,
              pd.flags(i == 1, 10 * n % 5000 + i, 1 + (n + i) % 6)) for i in range(2 + n % 7)]
            for n in range(count)]


def printed(snapshots):
    kinds = ["", "COND", "UNCOND", "IND", "CALL", "IND_CALL", "RET"]
    return [[(hex(source), hex(target), "M" if flags & 1 else "P", "-", "-",
              str(flags >> 4 & 0xffff), kinds[flags >> 20]) for source, target, flags in snapshot]
            for snapshot in snapshots]


def records_of(event, snapshots):
    return [event.mmap("/no/such/program", BASE, 1 << 24),
            *(event.sample(snapshot, 1000 + n) for n, snapshot in enumerate(snapshots))]


def brstack(report, data, **how):
    return parse_brstack(report(data, "--format", "brstack", **how).stdout)


def sources(trigger):
    """How many branches left from each object."""
    counts = Counter()
    for edge in trigger["edges"]:
        counts[edge["from"]["object"]] += edge["count"]
    return counts


def totals_of(triggers):
    return {key: str(sum(trigger["totals"][key] for trigger in triggers))
            for key in ("snapshots", "branches", "mispredicted")}


@needs_public
@pytest.mark.parametrize("piped", [False, True], ids=["file", "stdin"])
@pytest.mark.parametrize("row", TOTALS, ids=NAMES)
def test_public_totals(report, row, piped):
    triggers = as_json(report, (PUBLIC / row["file"]).read_bytes(), piped=piped)
    assert {"file": row["file"], **totals_of(triggers)} == row
    assert {trigger["source"] for trigger in triggers} == {"recording"}
    assert sum(edge["count"] for edge in triggers[0]["edges"]) == int(row["branches"])


def readable_by_perf(name, folder):
    """perf 6.1 refuses simpleperf's 136-byte attr and its features, so they are cut from a copy."""
    data = bytearray((PUBLIC / name).read_bytes())
    entry_size, at = struct.unpack_from("<QQ", data, 16)
    if entry_size == 136 + 16:
        data[at + 128:at + 144] = data[at + 136:at + 152]
        struct.pack_into("<I", data, at + 4, 128)
        struct.pack_into("<QQQ", data, 16, 144, at, 144)
        data[72:104] = bytes(32)
    (folder / name).write_bytes(data)
    return folder / name


@needs_public
@pytest.mark.parametrize("name", NAMES)
def test_public_brstack_is_perfs(brbed, tmp_path, name):
    theirs = perf("script", "-F", "brstack", "-i", readable_by_perf(name, tmp_path))
    ours = brbed("report", PUBLIC / name, "--format", "brstack").stdout
    assert parse_brstack(ours) == parse_brstack(theirs) != []


@needs_public
@pytest.mark.parametrize("name", ["perf.data.branch-3.8", "perf.data.branch_stack_hw_index",
                                  "propeller_sample_1.perfdata1", "perf-kernel.data"])
def test_public_objects_are_perfs(report, name):
    theirs, misplaced = Counter(), 0
    for address, path in re.findall(r" (0x\w\w+)\((.+?)\)/0x",
                                    perf("script", "-F", "ip,brstack,dso", "-i", PUBLIC / name)):
        if path.endswith(".ko"):
            path = f"[{os.path.basename(path)[:-3].replace('-', '_')}]"
        # Linux 3.8's kernel mapping starts in user space, and perf takes it at its word.
        if path == "[kernel.kallsyms]" and int(address, 16) < 2**63:
            misplaced += 1
        else:
            theirs[{"[kernel.kallsyms]": "vmlinux", "[unknown]": "[unmapped]"}.get(path, path)] += 1
    ours = sources(as_json(report, (PUBLIC / name).read_bytes())[0])
    assert theirs <= ours and (ours - theirs).total() == misplaced
    assert ours["vmlinux"] == theirs["vmlinux"]


@needs_public
@pytest.mark.parametrize("name", ["perf.data.branch-4.14", "perf.data.branch_stack_hw_index"])
def test_a_pipe_that_perf_made(report, name):
    data = perf("inject", "-i", PUBLIC / name, "-o", "-", text=False)
    assert data[:16] == b"PERFILE2" + pd.words(16)
    assert {"file": name, **totals_of(as_json(report, data, piped=True))} in TOTALS


@needs_public
def test_public_build_ids(report):
    """As `perf buildid-list` gives them, less the zeros that pad the 8-byte one."""
    def build_ids(name):
        [trigger] = as_json(report, (PUBLIC / name).read_bytes())
        return {os.path.basename(edge["to"]["object"]): edge["to"].get("build_id")
                for edge in trigger["edges"]}

    assert build_ids("propeller_sample_1.perfdata1")["propeller_sample_1.bin.gen"] == \
        "572ac72487ae1966"
    found = build_ids("perf.data.branch-3.8")
    assert found["vmlinux"] == "635d9e4f686bf3b5adf08d7a735a5260899b17a6"
    assert found["[ath9k]"] == "33b6bb158d0389f4d19701868e0d2331a02c2a80"


EVERY_FIELD = (pd.IDENTIFIER << 1) - 1
LAYOUTS = {
    "bare": Event(fields=pd.BRANCH_STACK),
    "untimed mappings": Event(timed_mappings=False),
    "raw": Event(fields=pd.USUAL | pd.RAW),
    "call chain and hw index": Event(fields=pd.USUAL | pd.CALLCHAIN, filter=pd.ANY | pd.HW_INDEX),
    "one counter": Event(fields=pd.USUAL | pd.READ | pd.ID,
                         read_format=pd.READ_ID | pd.RUNNING | pd.READ_LOST),
    "everything": Event(fields=EVERY_FIELD, read_format=31, filter=pd.ANY | pd.HW_INDEX),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sample_layouts(report, tmp_path, layout):
    event = LAYOUTS[layout]
    data = pd.file_mode([event], records_of(event, stacks()))
    assert brstack(report, data) == printed(stacks())
    # perf vouches for the file.
    assert parse_brstack(perf("script", "-F", "brstack", "-i", tmp_path / "perf.data")) == \
        printed(stacks())


@pytest.mark.parametrize("mode", [pd.file_mode, pd.pipe_mode])
@pytest.mark.parametrize("size", [80, 96, 104, 112, 120, 136, 144, 512])
def test_attr_sizes(report, mode, size):
    event = Event(filter=pd.ANY | pd.HW_INDEX)
    assert brstack(report, mode([event], records_of(event, stacks()), size)) == printed(stacks())


@pytest.mark.parametrize("id_field", [pd.ID | pd.ADDR | pd.CPU, pd.IDENTIFIER])
@pytest.mark.parametrize("mode", [pd.file_mode, pd.pipe_mode])
def test_each_event_with_stacks_is_a_trigger(report, mode, id_field):
    first, second = (Event("cpu/cycles/u", pd.USUAL | id_field, id=n) for n in (30, 10))
    plain = Event("faults", pd.USUAL & ~pd.BRANCH_STACK | id_field, id=20)
    dummy = Event("dummy", pd.USUAL | id_field, id=40, type=1, config=9)
    one = stacks(1)[0]
    triggers = as_json(report, mode([plain, first, dummy, second], [
        second.sample(one), plain.sample(one), first.sample(one), second.sample(one),
        dummy.mmap("/program", BASE, 1 << 20)]))
    assert [(trigger["name"], trigger["on"], sources(trigger)) for trigger in triggers] == [
        ("cpu_cycles_u", "cpu/cycles/u", {"/program": 2}),
        ("cpu_cycles_u-2", "cpu/cycles/u", {"/program": 4})]


@pytest.mark.parametrize("aligned", [False, True], ids=["perf 5", "perf 6.16"])
def test_compressed(report, tmp_path, aligned):
    event, snapshots = Event(), stacks(5000)
    pieces = pd.compressed(records_of(event, snapshots), aligned=aligned)
    records = [part for piece in pieces for part in (piece, pd.ROUND)]
    assert brstack(report, pd.pipe_mode([event], records), piped=True) == printed(snapshots)
    assert brstack(report, pd.file_mode([event], records, features=pd.COMPRESSION)) == \
        printed(snapshots)


def test_a_pipe_with_payloads_and_odd_sizes(report):
    event = Event()
    junk = b"\x09\0\0\0\0\0\x10\0" * 100_000
    extras = [pd.record(66, struct.pack("<II", len(junk), 0)) + junk,
              pd.record(71, pd.words(len(junk), 0, 0, 0, 0)) + junk,
              pd.record(80, pd.words(3) + b"odd"), pd.record(200, b"future.."),
              pd.record(78, pd.words(2, event.id) + pd.padded("renamed"))]
    data = pd.pipe_mode([event], extras + records_of(event, stacks()))
    assert brstack(report, data, piped=True) == printed(stacks())
    assert as_json(report, data)[0]["name"] == "renamed"


def test_mappings_apply_in_time_order(report):
    """Each CPU's ring is copied whole, so a mapping can come a round after the sample in it."""
    event, branch = Event(), [(BASE, BASE + 8)]
    [trigger] = as_json(report, pd.file_mode([event], [
        event.mmap("/second", BASE, 4096, time=300), event.sample(branch, 200),
        event.sample(branch, 400), event.sample(branch, 500), pd.ROUND,
        event.mmap("/first", BASE, 4096, time=100), event.mmap("/third", BASE, 4096, time=450),
        event.sample(branch, 420), pd.ROUND]))
    assert sources(trigger) == {"/first": 1, "/second": 2, "/third": 1}


def test_processes_fork_exec_and_exit(report):
    event, branch, minute = Event(), [(BASE, BASE + 8)], 60 * 10**9
    [trigger] = as_json(report, pd.file_mode([event], [
        event.mmap("/parent", BASE, 4096), event.fork(200, 200, 10), event.sample(branch, 20, 200),
        event.execve(200, 30), event.sample(branch, 40, 200),
        event.mmap("/child", BASE, 4096, time=50, pid=200), event.sample(branch, 60, 200),
        # The first thread leaves, and another goes on for long.
        event.fork(pd.PID, 101, 70), event.exit(pd.PID, pd.PID, 80), event.execve(300, minute),
        event.sample(branch, 2 * minute), event.sample(branch, 3 * minute, misc=pd.GUEST_USER)]))
    assert sources(trigger) == {"/parent": 2, "/child": 1, "[unmapped]": 2}


def test_kernel_places(report):
    event, text, module, program = Event(), 0xffffffff9a000000, 0xffffffffc0000000, 2**64 - 2**20
    name = "bpf_prog_0123456789abcdef_probe"
    [trigger] = as_json(report, pd.file_mode([event], [
        event.kernel_mmap("[kernel.kallsyms]_text", text + 0x1000, 1 << 24, text),
        event.kernel_mmap("/lib/modules/1.0/snd-hda.ko.xz", module, 0x4000),
        event.other(17, struct.pack("<QIHH", program, 64, 1, 0) + pd.padded(name), 1),
        event.mmap2("/program", BASE, 4096, b"\x12\x34\x56\x78"),
        event.sample([(text + 0x1234, module + 0x10), (program + 4, BASE + 8)])
    ], features={2: pd.build_id_record("[snd_hda]", b"\xab" * 20, pd.KERNEL)}))
    assert [[branch["from"], branch["to"]] for branch in trigger["paths"][0]["branches"]] == [
        [{"object": "vmlinux", "offset": "0x1234"},
         {"object": "[snd_hda]", "build_id": "ab" * 20, "offset": "0x10"}],
        [{"object": "[bpf]", "build_id": "0123456789abcdef", "symbol": name, "offset": "0x4"},
         {"object": "/program", "build_id": "12345678", "offset": "0x8"}]]


def test_unmapped_branches_stay_apart_and_give_no_address_away(report):
    def edges(slide):
        event, text = Event(), 0xffffffff81000000 + slide
        branches = [(text + 16 * n, text + 16 * n + 4) for n in range(5)]
        branches += [(BASE + slide, BASE + slide + 4), (BASE + slide, 0, pd.flags(kind=5))]
        # This is how the kernel looks under kptr_restrict.
        records = [event.kernel_mmap("[kernel.kallsyms]_text", 0, 2**64 - 1),
                   event.sample(branches)]
        return as_json(report, pd.file_mode([event], records))[0]["edges"]

    assert len({str(edge) for edge in edges(0)}) == 7
    assert {edge["from"]["object"] for edge in edges(0)} == {"[unmapped]"}
    assert edges(0)[-1]["to"] == {"object": "[unmapped]"}
    assert edges(0) == edges(0x3200000)


def test_hits_are_accounted_for(report):
    event = Event()
    records = records_of(event, stacks()) + [
        event.sample([]), event.sample([(0, 0, 0)] * 16),
        event.other(2, pd.words(event.id, 30), 2000), event.other(2, pd.words(event.id, 12), 2001),
        # perf repeats the sum at the end, and tells what its BPF filter dropped.
        event.other(13, pd.words(42), 0), event.other(13, pd.words(5), 0, misc=1 << 15)]
    assert as_json(report, pd.file_mode([event], records))[0]["hits"] == {
        "captured": 3, "empty": 2, "lost": 42, "filtered": 5, "rate_limited": 0, "missed": 0}


def test_options(report):
    event, snapshots = Event(), stacks(7)
    data = pd.file_mode([event], records_of(event, snapshots))
    conditions = [[entry for entry in line if entry[6] == "COND"] for line in printed(snapshots)]
    assert parse_brstack(report(data, "--format", "brstack", "--branches", "cond").stdout) == \
        [line for line in conditions if line]
    [trigger] = as_json(report, data, "--depth", 2, "--name", "mine")
    assert trigger["name"] == "mine"
    assert {len(path["branches"]) for path in trigger["paths"]} == {2}


@pytest.mark.parametrize("piped", [False, True], ids=["file", "stdin"])
@pytest.mark.parametrize("mode", [pd.file_mode, pd.pipe_mode])
def test_a_cut_off_file_gives_what_is_whole(report, mode, piped):
    event, snapshots = Event(), stacks(5)
    records = records_of(event, snapshots)
    data = mode([event], records)
    for more in (1, 8, len(records[4]) - 1):
        result = report(data[:data.index(records[4]) + more], "--format", "brstack", piped=piped,
                        status=1)
        assert parse_brstack(result.stdout) == printed(snapshots[:3])
        assert "warning" in result.stderr and "cut off" in result.stderr


def unfinished(data):
    at, size = pd.data_section(data)
    return data[:48] + bytes(8) + data[56:at + size]


def damaged_files():
    event = Event()
    good, whole = records_of(event, stacks()), pd.file_mode([event], records_of(event, stacks()))
    overlong = bytearray(event.sample(stacks()[0]))
    overlong[32:40] = pd.words(2**61)
    return {
        "cut off before the end of its features": whole[:-1],
        "never finished": unfinished(whole),
        "a record of type 9 and size 0": pd.file_mode([event], [*good, pd.words(9)]),
        "1 of its records made no sense": pd.file_mode([event], [bytes(overlong), *good]),
        "zstd": pd.file_mode([event], [*good, pd.record(81, b"not a zstd frame")]),
        "list of build IDs": pd.file_mode([event], good, features={2: bytes(40)}),
    }


@pytest.mark.parametrize("cause", damaged_files())
def test_damage_is_named_and_the_rest_is_reported(report, cause):
    result = report(damaged_files()[cause], "--format", "brstack", status=1)
    assert parse_brstack(result.stdout) == printed(stacks())
    assert cause in result.stderr


REFUSALS = {
    "is empty": b"",
    "is not a perf.data": b"#!/bin/sh\necho this is something else\n",
    "big-endian": b"2ELIFREP" + bytes(200),
    "cut off in its header": pd.file_mode([Event()], [])[:50],
    "cut off before the end of its list of events": pd.file_mode([Event()], [])[:150],
    "perf record -b": pd.pipe_mode([Event(fields=pd.IP)], []),
    "--call-graph lbr": pd.file_mode([Event(filter=pd.CALL_STACK)], [pd.ROUND]),
    "perf inject -i FOLDER": pd.file_mode([Event()], [pd.ROUND], features={24: pd.words(1)}),
    "perf inject --itrace": pd.file_mode([Event(fields=pd.IP)], [pd.ROUND], features={18: b""}),
    "more than 256 events": pd.file_mode([Event(id=n + 1) for n in range(257)], [pd.ROUND]),
    "more than 4096 events": pd.file_mode([Event(id=n + 1) for n in range(4097)], [pd.ROUND]),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusals(report, cause):
    result = report(REFUSALS[cause], status=1)
    assert result.stdout == ""
    assert "perf.data: " in result.stderr and cause in result.stderr


def test_paths_that_are_no_file(brbed, tmp_path):
    assert "No such file" in brbed("report", tmp_path / "absent", status=1).stderr
    assert "is a folder" in brbed("report", tmp_path, status=1).stderr


@pytest.mark.parametrize("options", [[], ["-z"]], ids=["plain", "compressed"])
def test_perfs_own_recording_without_stacks_says_how_to_get_them(privileged, report, options):
    data = perf("record", "-e", "cpu-clock", "--no-bpf-event", *options, "-o", "-", "true",
                text=False)
    assert "has no branch stacks; record them with `perf record -b`" in \
        report(data, piped=True, status=1).stderr


def test_names_stay_text(report):
    event = Event("a\x1b[2Jb")
    data = pd.file_mode([event], [event.mmap(b"/x\x1b[2J\xff\n", BASE, 1 << 20),
                                  event.sample(stacks()[0])])
    assert "\x1b" not in report(data).stdout
    assert sources(as_json(report, data)[0]) == {"/x\\x1b[2J\\xff\\x0a": 2}


@pytest.mark.parametrize("rounds", [False, True], ids=["no rounds", "rounds"])
def test_memory_does_not_grow_with_the_input(binary, tmp_path, rounds):
    event = Event()
    megabyte = event.sample([(BASE, BASE + 8)] * 40) * 1000 + pd.ROUND * rounds

    def peak_kib(megabytes):
        with subprocess.Popen(["/usr/bin/time", "-f%M", "-o", tmp_path / "peak", binary, "report",
                               "-", "--format", "json"], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as process:
            process.stdin.write(pd.pipe_mode([event], []))
            for _ in range(megabytes):
                process.stdin.write(megabyte)
            [trigger] = json.loads(process.communicate()[0])["triggers"]
        assert trigger["totals"]["snapshots"] == 1000 * megabytes
        return int((tmp_path / "peak").read_text())

    assert peak_kib(300) < peak_kib(30) + 2048


def test_progress_shows_only_on_a_terminal(binary, report, tmp_path):
    event = Event()
    assert report(pd.file_mode([event], records_of(event, stacks(5000)))).stderr == ""
    terminal, stderr = pty.openpty()
    subprocess.run([binary, "report", tmp_path / "perf.data"], stdout=subprocess.DEVNULL,
                   stderr=stderr, check=True)
    os.close(stderr)
    shown = os.read(terminal, 65536)
    os.close(terminal)
    assert b"Reading" in shown and b"%" in shown
    assert shown.endswith(b"\r\x1b[K")


def test_the_example(brbed):
    """examples/udp-drops.c has 20 packets dropped at a closed port, and 10 at a full socket."""
    [trigger] = triggers_of(brbed("report", EXAMPLE, "--format", "json"))
    drops, functions = Counter(), set()
    for path in trigger["paths"]:
        drops[path["group"]] += path["count"]
        functions |= {branch["from"]["symbol"] for branch in path["branches"]}
    assert drops == {"NO_SOCKET": 20, "SOCKET_RCVBUFF": 10}
    assert any("udp" in function for function in functions)
    assert "emulated" in brbed("report", EXAMPLE).stdout
    assert parse_brstack(brbed("report", EXAMPLE, "--format", "brstack").stdout, 6) == \
        parse_brstack(perf("script", "-F", "brstack", "--force", "-i", EXAMPLE), 6)


@needs_public
def test_the_window_is_the_recordings_own(brbed):
    file = PUBLIC / "perf.data.branch-4.14"
    times = [float(time) for time in
             re.findall(r"[\d.]+", perf("script", "-F", "time", "--force", "-i", file))]
    window = triggers_of(brbed("report", file, "--format", "json"))[0]["window"]
    for key, expected in (("start", min(times)), ("end", max(times))):
        assert datetime.fromisoformat(window[key]).timestamp() == pytest.approx(expected, abs=0.002)


def test_a_file_without_a_build_id_says_how_to_get_names(report, binary):
    event = Event()
    data = pd.file_mode([event], [event.mmap(str(binary), BASE, 1 << 24),
                                  event.sample(stacks(1)[0])])
    assert "add --symfs /" in report(data).stderr


@pytest.mark.parametrize("name", ["bolt", "profgen"])
def test_the_example_has_no_profile_without_its_kernel(brbed, name):
    assert "vmlinux, which was not found" in \
        brbed("report", EXAMPLE, "--format", name, status=1).stderr
