# SPDX-License-Identifier: GPL-2.0
"""The hook called from inside the kernel, on injected records: see module/."""
import pytest

import hook_module
import lab
import shared

TESTS = ["counts", "state_is_restored", "off_or_frozen", "discard", "overflow_at_every_branch",
         "dropped_types"]
MACHINES = {"vhe": "vhe", "nvhe": "nvhe, prompt writes", "el1": "el1, ISBs"}
# What the architecture defines, less FIQ and the debug exceptions.
TYPES_THE_DRIVER_KEEPS = {0x00, 0x01, 0x02, 0x03, 0x05, 0x07, 0x08, 0x22, 0x23, 0x24, 0x2a, 0x2b,
                          0x2c, 0x2e}
COST_TARGET = 0.6
BOOTED = {mode: shared.Scripts(machine,
                               {name: hook_module.script(name) for name in [*TESTS, "agreement"]},
                               lambda: [hook_module.module(shared.variant)])
          for mode, machine in MACHINES.items()}


@pytest.mark.parametrize("name", TESTS)
@pytest.mark.parametrize("machine", MACHINES)
def test_hook(machine, name):
    assert int(hook_module.report(BOOTED[machine][name])["checks"]) > 0


@pytest.mark.parametrize("machine", MACHINES)
def test_decoder_agrees_with_the_drivers(machine):
    kept = hook_module.report(BOOTED[machine]["agreement"])["kept"]
    assert {int(word, 16) for word in kept.split()} == TYPES_THE_DRIVER_KEEPS


def test_cost():
    """In instructions, so the figures are the same on every run and every host."""
    report = hook_module.report(lab.run_script(hook_module.script("cost"), "--icount", "--cpus=1",
                                               copy=[hook_module.module()]))
    hook, driver = int(report["hook"]), int(report["driver"])
    print(f"\n64 records: the hook takes {hook} instructions and the perf driver's reader "
          f"{driver}; ratio {hook / driver:.3f}, target {COST_TARGET}")
    assert int(report["nops"]) == 1000
    assert hook <= COST_TARGET * driver
