# SPDX-License-Identifier: GPL-2.0
"""`make deb`, and its package's life on a bare system of this machine's Debian release."""
import platform
import re

import pytest

from chroot import Chroot, bare_system
from installed import (CHECKOUT, FILES, LINTIAN, MAN_PAGES, check_daemon, check_report,
                       files_below, run)


@pytest.fixture(scope="module")
def contents(package, tmp_path_factory):
    folder = tmp_path_factory.mktemp("contents")
    run("dpkg-deb", "--raw-extract", package, folder)
    return folder


def test_lintian_finds_no_fault(package):
    run(*LINTIAN.split(), *package.parent.glob("deb/*.changes"))


def test_contents(package, contents):
    assert files_below(contents / "usr") >= FILES | {f"{page}.gz" for page in MAN_PAGES}
    assert (contents / "DEBIAN/conffiles").read_text() == "/etc/brbed/brbed.conf\n"
    assert (contents / "etc/brbed/conf.d").is_dir()
    for unit in ("brbed.service", "brbed.socket"):
        packaged, = contents.rglob(unit)
        assert packaged.read_text() == (CHECKOUT / unit).read_text()
    assert (run(contents / "usr/bin/brbed", "--version")
            == "brbed " + run("dpkg-deb", "--field", package, "Version"))


def test_the_module_package_has_the_one_source_and_its_own_version(module_package, tmp_path):
    """dkms.py installs it."""
    run("dpkg-deb", "--raw-extract", module_package, tmp_path)
    version = run("dpkg-deb", "--field", module_package, "Version").strip()
    source = tmp_path / f"usr/src/brbed-{version}"
    assert files_below(source) == {"Kbuild", "arm_brbe_bpf.c", "dkms.conf"}
    for name in files_below(source):
        assert (source / name).read_bytes() == (CHECKOUT / "kernel" / name).read_bytes()
    assert f'PACKAGE_VERSION="{version}"' in (source / "dkms.conf").read_text()
    assert "dkms" in run("dpkg-deb", "--field", module_package, "Depends").split()
    assert "/usr/lib/dkms/common.postinst" in (tmp_path / "DEBIAN/postinst").read_text()
    assert files_below(tmp_path / "usr/lib") == {"modules-load.d/brbed-dkms.conf"}


def test_build_depends_has_what_the_makefile_needs():
    needed = run("make", "-sC", CHECKOUT, "--eval=say-needed:; @echo $(BUILD_PACKAGES)",
                 "say-needed").split()
    declared = re.findall(r"^ ([a-z0-9+.-]+)(?::native)?(?: \[.*\])?,$",
                          (CHECKOUT / "debian/control").read_text(), re.MULTILINE)
    assert set(needed) - set(declared) == {"gcc", "libc6-dev"}


def test_install_run_upgrade_and_purge(privileged, package, workload, tmp_path):
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    system = Chroot([bare_system(release)], tmp_path / "system")
    configuration = system.written / "etc/brbed/brbed.conf"

    system.install(package)
    assert list(system.written.glob("etc/systemd/system/*/brbed.*")) == []
    assert "packet_drops" in system.shell("brbed doctor")
    check_report(system.command("brbed"), "/usr")
    check_daemon(system.command("brbed"), configuration, workload, tmp_path / "log")

    changed = configuration.read_text()
    system.shell(f"dpkg --install /{package.name}; dpkg --remove brbed")
    assert configuration.read_text() == changed
    left = system.shell("dpkg --purge brbed >/dev/null; find /etc /usr /var -name '*brbed*'")
    assert left == ""
