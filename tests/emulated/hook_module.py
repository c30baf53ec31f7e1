# SPDX-License-Identifier: GPL-2.0
"""Runs the tests in module/, which call the snapshot hook from inside the kernel."""
from pathlib import Path

import lab
from brbelab import linux

LOAD = """
    address() { grep -m1 " $1\\$" /proc/kallsyms | cut -d' ' -f1; }
    insmod brbe_test.ko hook=0x$(address brbe_snapshot_branch_stack) \\
        driver_read=0x$(address brbe_read_filtered_entries)
"""


def module(kernel: str = "patched") -> Path:
    return linux.module(kernel, Path(__file__).parent / "module")


def script(test: str) -> str:
    folder = "/sys/kernel/debug/brbe_test"
    return f"[ -d {folder} ] || {{ {LOAD} }}; cat {folder}/{test}"


def report(result: lab.Result) -> dict[str, str]:
    """A passed test's lines, by their first word."""
    output = result.output()
    assert "FAILED" not in output, output[:2000]
    return dict(line.split(" ", 1) for line in output.splitlines())
