# SPDX-License-Identifier: GPL-2.0
"""Snapshots against everything else that touches the recorder: see programs/stress.c."""
import json

import pytest

import lab
from guest_programs import files

# Every pair of size and recorded ISBs, spread over the boot modes and both timings of a write.
MACHINES = [(64, False, "vhe", "on"), (64, True, "nvhe", "off"), (32, True, "vhe", "on"),
            (32, False, "el1", "off")]
# From these the recorder is found running, at least some of the time.
RUNNING = ["raw_tp:sys_enter", "raw_tp:sched_switch", "raw_tp:irq_handler_entry",
           "fentry:armv8pmu_handle_irq", "fentry:brbe_disable", "fentry:from_kuid"]
# From these the overflow handler has always switched it off.
OFF = ["fentry:brbe_read_filtered_entries", "overflow"]


def check(totals, wanted, slowdown):
    print(f"\n{totals}")
    assert totals["snapshots"]["checked"] >= wanted
    assert totals["unreadable"] < totals["records"] / 100
    assert totals["samples"]["full"] >= wanted / 100 / slowdown
    assert totals["hotplugs"] == 10
    assert totals["events_opened"] >= 10
    assert all(totals[probe]["checked"] > 0 for probe in RUNNING)
    assert all(totals[probe]["checked"] == 0 < totals[probe]["empty"] for probe in OFF)
    calls = totals["raw_tp:sys_enter"]
    assert calls["full"] >= 0.8 * (calls["checked"] + calls["empty"])


@pytest.mark.parametrize("records, isb, mode, late_sync", MACHINES)
def test_stress(request, kernel, kernel_variant, records, isb, mode, late_sync):
    """The program itself fails on a false history or a stopped counter; the lab on a warning."""
    wanted = request.config.getoption("--stress-snapshots")
    slowdown = 19 if kernel_variant == "debug" else 1
    totals = json.loads(lab.run_script(
        "dmesg | grep -q 'PMU driver.*using NMIs'; "
        f"./stress {wanted} {records} {isb:d} {slowdown}",
        *kernel, f"--records={records}", f"--boot={mode}", "--append=irqchip.gicv3_pseudo_nmi=1",
        f"--cpu-prop=brbe-isb={'on' if isb else 'off'}", f"--cpu-prop=brbe-late-sync={late_sync}",
        f"--timeout={1800 + wanted // 250}", copy=files("stress")).output())
    check(totals, wanted, slowdown)


def test_stress_on_the_module_beside_perf_record(request, stock):
    """Debian's kernel is slower, and has no pseudo-NMIs."""
    wanted = request.config.getoption("--stress-snapshots") // 5
    script = f"""{lab.LOAD_MODULE}
        perf record -q -o /tmp/perf.data -e branches -c 200003 -j any,u,k -- \\
            ./stress {wanted} 64 0 1 >totals
        perf script -i /tmp/perf.data -F brstack | awk 'NF == 64' | wc -l
        cat totals"""
    full_samples, totals = lab.run_script(script, *stock, f"--timeout={1800 + wanted // 100}",
                                          copy=files("stress")).output().split("\n", 1)
    check(json.loads(totals), wanted, 1)
    assert int(full_samples) >= 20
