# SPDX-License-Identifier: GPL-2.0
"""Linux's own tests of branch stacks, taken from its source package as they are."""
import re
import shutil

import pytest

import lab
from brbelab import linux
from guest_programs import program

# Debian's perf is stripped, so the script could not name the functions of its workloads. This
# stands in for `perf test` alone, with the same workloads built from their source.
PERF_WRAPPER = """#!/bin/sh
case "$*" in
"test -w "*) workload=$3; shift 3; exec /job/$workload "$@" ;;
"test -vv -F Symbols") grep -ao brstack_bench /job/brstack | sed 's/^/ /' ;;
*) exec /usr/bin/perf.real "$@" ;;
esac
"""
TESTS_H = """#define DEFINE_WORKLOAD(name) \\
    int main(int argc, const char **argv) { return name(argc - 1, argv + 1); }
"""
VMLINUX_H = "#include <stdbool.h>\n#include <linux/bpf.h>\n#include <linux/perf_event.h>\n"


@pytest.fixture(scope="module")
def source():
    tree = linux.Tree("patched")
    with tree.lock():
        return tree.source


def test_brstack_sh(source, kernel, tmp_path):
    tests = source / "tools/perf/tests"
    (tmp_path / "workloads").mkdir()
    (tmp_path / "tests.h").write_text(TESTS_H)
    workloads = [lab.cross_compile(name, [shutil.copy(tests / f"workloads/{name}.c",
                                                      tmp_path / "workloads")], "-O0")
                 for name in ("brstack", "traploop")]
    (tmp_path / "perf").write_text(PERF_WRAPPER)
    (tmp_path / "perf").chmod(0o755)

    # One of its patterns needs a trap to take under 10 cycles, which holds only under --icount.
    script = tests / "shell/test_brstack.sh"
    output = lab.run_script("mv /usr/bin/perf /usr/bin/perf.real; mv perf /usr/bin; "
                            "bash test_brstack.sh",
                            *kernel, "--icount", "--cpus=1", "--timeout=1800",
                            copy=[script, tests / "shell/lib", tmp_path / "perf", *workloads]
                            ).output()
    calls = re.findall(r"^test_\w+(?: .*)?$", script.read_text(), re.MULTILINE)
    assert output.count("[Passed]") == len(calls) > 0, output


def test_get_branch_snapshot_selftest(source, kernel, tmp_path):
    selftests = source / "tools/testing/selftests/bpf"
    conditions = (selftests / "prog_tests/get_branch_snapshot.c").read_text()
    least_entries = int(re.search(r"total_entries < (\d+)", conditions)[1])
    hits_above = int(re.search(r"ASSERT_GT\(\S+test1_hits, (\d+)", conditions)[1])
    wasted_below = int(re.search(r"ASSERT_LT\(\S+wasted_entries, (\d+)", conditions)[1])

    (tmp_path / "vmlinux.h").write_text(VMLINUX_H)
    bpf = lab.compile_bpf(selftests / "progs/get_branch_snapshot.c", f"-I{tmp_path}",
                          "-Wno-unused-parameter")
    output = lab.run_script(f"./selftest {bpf.name}", *kernel,
                            copy=[bpf, program("selftest")]).output()
    rounds = [tuple(map(int, line.split())) for line in output.splitlines()]
    passed = [entries >= least_entries and hits > hits_above and wasted < wasted_below
              for entries, hits, wasted in rounds]
    # An interrupt between the loop and the snapshot spoils a round, here as on hardware.
    assert len(rounds) == 20 and sum(passed) >= 15, rounds
