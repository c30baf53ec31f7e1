# SPDX-License-Identifier: GPL-2.0
"""The BRBE model against the architecture, on bare metal: see baremetal/."""
import functools
import re
import subprocess
from pathlib import Path

import pytest

import lab
from brbelab import qemu
from brbelab.machine import Machine

SOURCES = sorted((Path(__file__).parent / "baremetal").glob("*.[cS]"))
TESTS = [name for source in SOURCES
         for name in re.findall(r'^\t\{ "(\w+)", \1 \},$', source.read_text(), re.MULTILINE)]
# Records, whether ISB is recorded, whether control writes wait for it.
CPUS = [(64, False, True), (32, True, True), (16, True, False), (8, False, False)]


def switch(on):
    return "on" if on else "off"


@functools.cache
def console(records, isb, late):
    image = lab.cross_compile(
        f"baremetal-{records}", SOURCES, f"-DRECORDS={records}", f"-DISB_IS_BRANCH={isb:d}",
        f"-DLATE_SYNC={late:d}", "-ffreestanding", "-nostdlib", "-static", "-mstrict-align",
        "-mgeneral-regs-only", "-Wl,-Ttext-segment=0x40200000")
    machine = Machine(cpus=1, memory_mib=64, records=records, icount=True, el3=True,
                      cpu_properties=[f"brbe-isb={switch(isb)}", f"brbe-late-sync={switch(late)}"])
    command = ["timeout", "120", qemu.binary(), *machine.arguments(), "-serial", "stdio",
               "-kernel", image]
    lines = []
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          text=True) as emulator:
        for line in emulator.stdout:
            lines.append(line.strip())
            if line == "done\n":
                emulator.terminate()
    return lines


@pytest.mark.parametrize("name", [name for name in TESTS if name != "absent"])
@pytest.mark.parametrize("records, isb, late", CPUS)
def test_architecture(records, isb, late, name):
    lines = console(records, isb, late)
    assert f"ok {name}" in lines, "\n".join(line for line in lines if not line.startswith("ok"))


def test_without_brbe_every_access_is_undefined():
    assert console(0, False, True) == ["ok absent", "done"]


def test_an_impossible_size_is_refused():
    done = subprocess.run([qemu.binary(), *Machine(records=48).arguments()], capture_output=True,
                          text=True, timeout=60, check=False)
    assert done.returncode != 0
    assert "0, 8, 16, 32 or 64 records, not 48" in done.stderr
