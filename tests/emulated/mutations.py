# SPDX-License-Identifier: GPL-2.0
"""
Shows that the kernel's tests can fail: each mutation breaks arm_brbe_bpf.c in one way, and a named
test must then fail for the right reason. Each relinks the kernel, so `make test-lab` leaves it out.
"""
import difflib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from brbelab.linux import SNAPSHOT_C

STRESS = "test_stress.py::test_stress[64-False-vhe-on]"
FALSE_HISTORY = "false history in a"

# Name: the text to remove, the test that must notice, and what it must say.
MUTATIONS = {
    "no unpause": ("\t\twrite_sysreg_s(brbcr, SYS_BRBCR_EL1);\n",
                   "test_perf.py::test_snapshots_in_a_row_stay_full_and_fresh[built-in]",
                   r"assert \(\d{1,3} \+ \d{1,3}\) == 10000"),
    "no masking": ("\tmsr\tdaifset, #0xf", STRESS, FALSE_HISTORY),
    "no discard": ("asm volatile(BRB_IALL_INSN)", STRESS, FALSE_HISTORY),
    "no check for a freeze": (" || (brbfcr & BRBFCR_EL1_PAUSED)",
                              "test_hook.py::test_hook[vhe-off_or_frozen]",
                              "FAILED test_off_or_frozen"),
    "no ISB after a bank switch": ("next synchronization. */\n\tisb();",
                                   "test_hook.py::test_hook[vhe-counts]", "FAILED test_counts"),
}


def patch_without(text):
    original = SNAPSHOT_C.read_text()
    assert original.count(text) == 1
    # A removal that starts inside a comment has to close it.
    mutated = original.replace(text, "*/" if "*/" in text else "")
    name = "drivers/perf/arm_brbe_bpf.c"
    return "".join(difflib.unified_diff(original.splitlines(True), mutated.splitlines(True),
                                        f"a/{name}", f"b/{name}"))


@pytest.mark.parametrize("name", MUTATIONS)
def test_mutation_is_caught(name, tmp_path):
    text, test, complaint = MUTATIONS[name]
    (tmp_path / "mutation.patch").write_text(patch_without(text))
    done = subprocess.run([sys.executable, "-m", "pytest", "--tb=short",
                           Path(__file__).parent / test,
                           f"--lab-kernel-patch={tmp_path}/mutation.patch"],
                          capture_output=True, text=True, check=False)
    found = re.search(rf"^E .*{complaint}.*", done.stdout, re.MULTILINE)
    assert done.returncode == pytest.ExitCode.TESTS_FAILED and found, done.stdout
    print(f"\n{name}: {found[0][1:].strip()[:150]}")
