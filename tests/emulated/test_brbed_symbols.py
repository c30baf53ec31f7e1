# SPDX-License-Identifier: GPL-2.0
"""Names for the lab's kernel, its modules and its programs: live under KASLR, and from files."""
import json
import re
from pathlib import Path

import pytest

import lab
from product import boot
from symbols import (Driver, build_id, code_shift, compare_with_llvm, functions, llvm_frames,
                     output, position, random_addresses)

MODULE = "trace_events_sample"

# Most scripts start a daemon, change the machine under it, and print its report.
START = """
    with_lines
    all_rows() { get '/api/v1/triggers?limit=2000'; }
    shows() { all_rows | grep -qF "$1"; }
    report() {
        await holds /api/v1/triggers ".triggers[0].window.end > \\"$(date -u +%FT%T.%3NZ)\\""
        all_rows
        cat serve.log >&2
    }
"""
MODULE_SLEEPS = "sched:sched_switch --where 'comm == \"event-sample\"' --source callstack"
CALLS = "syscalls:sys_enter_getppid --branches any,u --depth 32 --where 'comm == \"caller\"'"
SCRIPTS = {
    "kernel": "brbed trace sched:sched_process_exit --depth 64 --format json -- "
              "sh -c 'for exit in $(seq 20); do /bin/true; done'",
    "module before": f"""
        modprobe {MODULE}
        brbed trace {MODULE_SLEEPS} -d 2.5 --format json
        rmmod {MODULE}""",
    "module after": f"""
        serve {MODULE_SLEEPS}
        modprobe {MODULE}
        await shows trace-events-sample.c
        rmmod {MODULE}
        report""",
    "kallsyms hidden later": f"""
        serve {MODULE_SLEEPS}
        before=$(sysctl -n kernel.kptr_restrict)
        sysctl -q kernel.kptr_restrict=2
        modprobe {MODULE}
        await grep -q kptr_restrict serve.log
        sleep 1.5
        rmmod {MODULE}
        sysctl -q kernel.kptr_restrict=$before
        report""",
    "user": f"brbed trace {CALLS} --format json -- ./caller",
    "hotplug": f"""
        serve {CALLS} --source callstack
        echo 0 >/sys/devices/system/cpu/cpu1/online
        echo 1 >/sys/devices/system/cpu/cpu1/online
        sleep 2
        taskset -c 1 sh -c './caller; true'
        report""",
}


@pytest.fixture(scope="module")
def module_file(kernel_files):
    return next(kernel_files.rglob("trace-events-sample.ko"))


@pytest.fixture(scope="module")
def caller():
    return lab.cross_compile("caller", [Path(__file__).parent / "workloads/symbols_caller.c"])


@pytest.fixture(scope="module")
def guest(caller):
    return boot({name: START + script for name, script in SCRIPTS.items()}, *lab.OWN_CLOCK,
                copy=[caller])


def places(result, key):
    """Each distinct place of a report's edges, or of its frames."""
    (trigger,) = json.loads(result.output())["triggers"]
    if key == "edges":
        found = [edge[end] for edge in trigger["edges"] for end in ("from", "to") if edge[end]]
    else:
        found = [frame for path in trigger["paths"] for frame in path["frames"]]
    return list({json.dumps(place): place for place in found}.values())


def positions(place):
    return [position(frame.get("file", ""), frame.get("line"))
            for frame in (place, *place.get("inlined_in", []))]


def assert_lines_as_llvm(path, found, before=0):
    """LLVM is asked about each place's symbol and offset, less `before` for return addresses."""
    starts = {}
    for address, _, name in functions(path):
        starts.setdefault(name, []).append(address)
    found = [place for place in found if len(starts[place["symbol"]]) == 1]
    expected = llvm_frames(path, [starts[place["symbol"]][0] + int(place["offset"], 16) - before
                                  for place in found])
    assert any("line" in place for place in found)
    assert [positions(place) for place in found] == [
        [position(frame["FileName"], frame["Line"]) for frame in frames] for frames in expected]


def sections_of(module_file):
    """Where each function lies in its section, by the section's name."""
    table = output("llvm-objdump", "-t", module_file)
    rows = re.findall(r"^(\w+) .{6}F (\S+)\t(\w+) (\S+)$", table, re.MULTILINE)
    sections = {}
    for address, section, size, name in rows:
        sections.setdefault(section, []).append((int(address, 16), int(size, 16), name))
    return sections


def linked(module_file, tmp_path):
    """The module as a program, in which no two sections share an address."""
    output("aarch64-linux-gnu-ld", "-e", "0", "--unresolved-symbols=ignore-all", "--noinhibit-exec",
           "-o", tmp_path / "linked", module_file)
    return tmp_path / "linked"


def test_vmlinux_agrees_with_llvm(vmlinux, capsys):
    symbols = functions(vmlinux)
    text = int(re.search(r"^(\w+) . _text$", output("llvm-nm", vmlinux), re.MULTILINE)[1], 16)
    addresses = random_addresses(symbols, 10000)
    with Driver("--vmlinux", vmlinux) as driver:
        driver.add("vmlinux", "kernel", build_id(vmlinux))
        names = [driver.name(address - text) for address in addresses]
        driver.add("vmlinux", "kernel", "ab" * 20)
        assert "symbol" not in driver.name(addresses[0] - text)
        assert f"no names from {vmlinux}: it is another build" in driver.log()
    assert [name["link_address"] for name in names] == addresses
    with capsys.disabled():
        assert compare_with_llvm("vmlinux", vmlinux, symbols, addresses, names) >= 0.999


@pytest.mark.parametrize("compressor", [None, "xz"])
def test_a_recorded_module(module_file, tmp_path, compressor):
    path = tmp_path / "sample.ko"
    path.write_bytes(module_file.read_bytes())
    if compressor:
        output(compressor, "-0", path)
    in_text = sections_of(module_file)[".text"]
    with Driver() as driver:
        driver.add(f"[{MODULE}]", "module", build_id(module_file),
                   [0, next(tmp_path.glob("sample.ko*"))])
        names = [driver.name(address + size - 4) for address, size, _ in in_text]
    assert [(name["symbol"], name["offset"]) for name in names] \
        == [(name, size - 4) for _, size, name in in_text]
    assert_lines_as_llvm(linked(module_file, tmp_path),
                         [{**name, "offset": hex(name["offset"])} for name in names])


def test_arm64_plt_entries(caller):
    stubs = re.findall(r"^(\w+) <(\w+@plt)>:", output("aarch64-linux-gnu-objdump", "-d", caller),
                       re.MULTILINE)
    assert len(stubs) > 3
    with Driver() as driver:
        driver.add(caller)
        for address, stub in stubs:
            name = driver.name(int(address, 16) - code_shift(caller) + 12)
            assert (name.get("symbol"), name["offset"]) == (stub, 12)


def test_kernel_lines_under_kaslr(guest, vmlinux):
    found = [place for place in places(guest["kernel"], "edges") if place["object"] == "vmlinux"]
    assert len(found) > 20 and "do_exit" in {place["symbol"] for place in found}
    assert {place["build_id"] for place in found} == {build_id(vmlinux)}
    assert_lines_as_llvm(vmlinux, found)


@pytest.mark.parametrize("when", ["module before", "module after"])
def test_a_module_has_names_and_lines(guest, module_file, tmp_path, when):
    found = [place for place in places(guest[when], "frames") if place["object"] == f"[{MODULE}]"]
    assert "simple_thread" in {place["symbol"] for place in found}
    assert {place["build_id"] for place in found} == {build_id(module_file)}
    assert_lines_as_llvm(linked(module_file, tmp_path), found, before=1)


def test_kallsyms_that_turns_to_zeros_keeps_the_old_names(guest):
    result = guest["kallsyms hidden later"]
    found = places(result, "frames")
    assert {"schedule_timeout", "kthread"} <= {place.get("symbol") for place in found}
    assert {place["object"] for place in found if "symbol" not in place} == {"[unmapped]"}
    assert result.stderr.count("kptr_restrict") == 1


def test_user_branches_after_the_process_has_gone(guest, caller):
    found = places(guest["user"], "edges")
    names = {(Path(place["object"]).name, place.get("symbol")) for place in found}
    assert {("caller", "ask_twice"), ("caller", "getppid@plt"), ("libc.so.6", "getppid"),
            ("[vdso]", "__kernel_clock_getres")} <= names
    assert_lines_as_llvm(caller, [place for place in found
                                  if place.get("symbol") in ("main", "ask_twice")])


def test_processes_are_followed_on_a_cpu_that_came_back(guest):
    assert "main" in {place.get("symbol") for place in places(guest["hotplug"], "frames")}
