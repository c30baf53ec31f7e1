# SPDX-License-Identifier: GPL-2.0
"""`make deb`, and its package's life on a bare system of this machine's Debian release."""
import platform
import re

import pytest

from chroot import Chroot, bare_system
from installed import (CHECKOUT, FILES, LINTIAN, MAN_PAGES, check_daemon, check_report,
                       files_below, make, run)


@pytest.fixture(scope="module")
def package(url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    run("git", "clone", url, folder / "brbed")
    make(folder / "brbed", "deb")
    assert [path.name for path in folder.iterdir()] == ["brbed"]
    assert run("git", "-C", folder / "brbed", "status", "--porcelain") == ""
    return next(folder.glob("brbed/build/brbed_*.deb"))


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


def test_build_depends_has_what_the_makefile_needs():
    needed = run("make", "-sC", CHECKOUT, "--eval=say-needed:; @echo $(BUILD_PACKAGES)",
                 "say-needed").split()
    declared = re.findall(r"^ ([a-z0-9+.-]+)(?::native)?,$",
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
