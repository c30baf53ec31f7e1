# SPDX-License-Identifier: GPL-2.0
"""The kernel's files, and options that point the kernel's tests at another build of it."""
import pytest

from brbelab import linux
from brbelab.cache import run

pytest.register_assert_rewrite("lab", "guest_programs", "hook_module")

# The perf driver's own decoder shifts by 62 on a record whose cycle count overflowed.
DRIVER_SHIFT = r"UBSAN: shift-out-of-bounds in \S*drivers/perf/arm_brbe\.c"


def pytest_addoption(parser):
    parser.addoption("--lab-kernel", default="patched", choices=("patched", "debug"))
    parser.addoption("--lab-kernel-patch", metavar="FILE")
    parser.addoption("--records", type=int, action="append", default=[64], metavar="N",
                     help="also run the benchmark of contrast with a buffer of this size")
    parser.addoption("--stress-snapshots", type=int, default=250_000, metavar="N",
                     help="in each of the stress test's configurations")


@pytest.fixture(scope="session")
def kernel_variant(request):
    return request.config.getoption("--lab-kernel")


@pytest.fixture(scope="session")
def kernel(request, kernel_variant):
    """Options for tests/lab/run that choose the kernel under test."""
    options = [f"--kernel={kernel_variant}"]
    if patch := request.config.getoption("--lab-kernel-patch"):
        options.append(f"--kernel-patch={patch}")
    if kernel_variant == "debug":
        options += [f"--known-warning={DRIVER_SHIFT}", "--timeout=3600"]
    return options


@pytest.fixture(scope="session")
def stock():
    """The same for Debian's kernel, which has UBSAN too."""
    return ["--kernel=stock", f"--known-warning={DRIVER_SHIFT}"]


@pytest.fixture(scope="session")
def kernel_files(tmp_path_factory):
    """What the guest has under /boot and /lib/modules."""
    folder = tmp_path_factory.mktemp("kernel")
    run("/usr/sbin/debugfs", "-R", f"rdump /boot /lib {folder}", linux.kernel("patched").disk)
    return folder


@pytest.fixture(scope="session")
def vmlinux(kernel_files):
    return next(kernel_files.glob("boot/vmlinux-*"))
