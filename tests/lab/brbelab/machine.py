# SPDX-License-Identifier: GPL-2.0
"""Describes the emulated machine to QEMU."""
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .cache import run

BOOT_MODES = ("vhe", "nvhe", "el1")


@dataclass(frozen=True)
class Machine:
    boot: str = "vhe"
    cpus: int = 2
    memory_mib: int = 1024
    records: int = 64
    last_cpu_records: int | None = None
    cpu_properties: Sequence[str] = ()
    icount: bool = False
    el3: bool = False

    def _cpu(self) -> str:
        # Architected pointer authentication and wide vectors are slow to emulate.
        properties = ["max", "pauth-impdef=on", "sve=off", "sme=off",
                      f"brbe-records={self.records}"]
        if self.last_cpu_records is not None:
            properties += [f"brbe-odd-cpu={self.cpus - 1}",
                           f"brbe-odd-records={self.last_cpu_records}"]
        return ",".join([*properties, *self.cpu_properties])

    def arguments(self) -> list[str]:
        el2 = "off" if self.boot == "el1" else "on"
        el3 = "on" if self.el3 else "off"
        return ["-nodefaults", "-no-user-config", "-display", "none", "-no-reboot",
                "-machine", f"virt,gic-version=3,its=off,virtualization={el2},secure={el3}",
                "-cpu", self._cpu(), "-smp", str(self.cpus), "-m", str(self.memory_mib),
                *(["-icount", "shift=0,sleep=off"] if self.icount else [])]

    def kernel_arguments(self) -> list[str]:
        return ["kvm-arm.mode=nvhe"] if self.boot == "nvhe" else []

    def known_warnings(self) -> list[str]:
        """Linux runs with BRBE on only some CPUs, but says that it does not support that."""
        if self.last_cpu_records is None:
            return []
        return ["Unexpected variation in SYS_ID_AA64DFR0_EL1"]


def _with_affinity_cell(match: re.Match[str]) -> str:
    cells = match[1].split()
    padded = (" ".join([*cells[at:at + 3], "0"]) for at in range(0, len(cells), 3))
    return f"interrupts = <{' '.join(padded)}>;"


def write_two_pmu_device_tree(qemu: Path, machine: Machine, tree: Path) -> None:
    """
    Gives the last CPU a PMU of its own, as firmware does where cores differ: Linux probes each PMU
    on one of its CPUs and takes the others to be the same.
    """
    run(qemu, *machine.arguments(), "-machine", f"dumpdtb={tree}")
    source = run("dtc", "-q", "-I", "dtb", "-O", "dts", tree)
    source = re.sub(r"\binterrupts = <(.*?)>;", _with_affinity_cell, source)
    gic = re.findall(r"intc@\w+", source)[0]
    pcie = re.findall(r"pcie@\w+", source)[0]
    cpus = [f"&{{/cpus/cpu@{number}}}" for number in range(machine.cpus)]
    source += f"""
        / {{
            /delete-node/ {pcie};
            {gic} {{
                #interrupt-cells = <4>;
                ppi-partitions {{
                    most: interrupt-partition-0 {{ affinity = <{" ".join(cpus[:-1])}>; }};
                    last: interrupt-partition-1 {{ affinity = <{cpus[-1]}>; }};
                }};
            }};
            pmu {{ interrupts = <1 7 4 &most>; }};
            last-pmu {{ compatible = "arm,cortex-a520-pmu"; interrupts = <1 7 4 &last>; }};
        }};
        """
    tree.with_suffix(".dts").write_text(source)
    run("dtc", "-q", "-I", "dts", "-O", "dtb", "-o", tree, tree.with_suffix(".dts"))
