# SPDX-License-Identifier: GPL-2.0
"""Where arm_brbe_bpf.ko loads and where it refuses. The kernel's other tests run on it too."""
import functools

import lab
import pytest
from brbelab import stock
from brbelab.cache import CHECKOUT, CROSS_COMPILE, run
from guest_programs import files, take

# The status of the command, the state of the module, and what it has logged.
TRY = """
    status=0
    {} || status=$?
    echo $status
    cat /sys/module/arm_brbe_bpf/initstate 2>/dev/null || echo absent
    dmesg --read-clear | sed -n '/taint/d; s/.*] arm_brbe_bpf: //p'"""
MODPROBE = TRY.format("modprobe arm_brbe_bpf")
AT_BOOT = TRY.format("/usr/lib/systemd/systemd-modules-load /job/brbed-dkms.conf")
MACHINES = {
    "no BRBE": ["--records=0"],
    "no driver": ["--append=initcall_blacklist=armv8_pmu_driver_init"],
}


@functools.cache
def refusing(machine):
    return lab.run_scripts({"modprobe": MODPROBE, "at boot": AT_BOOT}, "--kernel=stock",
                           *MACHINES[machine], copy=[CHECKOUT / "kernel/brbed-dkms.conf"])


@pytest.mark.parametrize("machine, cause", [
    ("no BRBE", "no CPU has BRBE"),
    pytest.param("no driver", "no perf driver", marks=pytest.mark.release)])
def test_it_refuses_and_says_why(machine, cause):
    result = refusing(machine)["modprobe"]
    status, state, message = result.output().splitlines()
    assert (status, state) == ("1", "absent") and cause in message
    assert "No such device" in result.stderr


def test_its_refusal_does_not_fail_the_boot():
    status, state, message = refusing("no BRBE")["at boot"].output().splitlines()
    assert (status, state) == ("0", "absent") and "no CPU has BRBE" in message


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    """Only the first CPU has BRBE, and the module is loaded from the other."""
    stripped = tmp_path_factory.mktemp("module") / "without-btf.ko"
    run(f"{CROSS_COMPILE}objcopy", "-R", ".BTF", "-R", ".BTF.base", stock.module(), stripped)
    return lab.run_scripts({
        "without BTF": TRY.format("insmod without-btf.ko"),
        "at boot": f"taskset -p 2 $$ >&2; {AT_BOOT}",
        "without BRBE": take("", "raw_tp:sys_enter", "sequence", cpu=1),
        "not recording": take("", "raw_tp:sys_enter", "sequence"),
    }, "--kernel=stock", "--last-cpu-records=0",
        copy=[stripped, CHECKOUT / "kernel/brbed-dkms.conf", *files("take")])


def test_without_btf_it_fails_where_the_kernel_would_only_warn(guest):
    status, state, message = guest["without BTF"].output().splitlines()
    assert (status, state) == ("1", "absent") and "no usable BTF" in message


def test_one_cpu_with_brbe_is_enough(guest):
    assert guest["at boot"].output() == "0\nlive\n"


@pytest.mark.parametrize("cpu", ["without BRBE", "not recording"])
def test_a_cpu_with_no_records_gives_enoent(guest, cpu):
    assert set(guest[cpu].output().splitlines()) == {"snapshot -2"}
