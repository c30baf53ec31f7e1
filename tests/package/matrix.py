# SPDX-License-Identifier: GPL-2.0
"""
`make deb` on Debian 12 and 13, for amd64 and arm64, with nothing installed but Build-Depends.
Each package then runs: amd64's in a chroot, and arm64's in the lab. This needs an amd64 machine.
"""
import json
import shutil

import pytest

import lab
from brbelab.cache import product
from chroot import Chroot, bare_system
from harness import groups_of
from installed import CHECKOUT, LINTIAN, check_daemon, check_report, run

RELEASES = ("bookworm", "trixie")


def builder_layers(release, architecture):
    control, bare = CHECKOUT / "debian/control", bare_system(release)
    compiler = "build-essential" if architecture == "amd64" else "crossbuild-essential-arm64"
    script = f"""
        dpkg --add-architecture {architecture}
        apt-get update
        apt-get -y --no-install-recommends build-dep -a {architecture} /source
        apt-get -y --no-install-recommends install {compiler}
        apt-get clean"""

    def build(out):
        system = Chroot([bare], out)
        shutil.copytree(control.parent, system.written / "source/debian")
        system.shell(script)

    return [product(f"builder-{release}-{architecture}", [control, script], build) / "upper", bare]


def build_package(url, release, architecture, folder):
    system = Chroot(builder_layers(release, architecture), folder / "builder")
    run("git", "clone", url, system.written / "brbed")
    output = system.shell(f"unshare --net make -C /brbed deb DEB_ARCH={architecture}")
    assert "Installing Debian packages" not in output
    return next(system.written.glob(f"brbed/build/brbed_*_{architecture}.deb"))


@pytest.mark.parametrize("release", RELEASES)
def test_amd64(privileged, url, release, workload, tmp_path):
    package = build_package(url, release, "amd64", tmp_path)
    system = Chroot([bare_system(release)], tmp_path / "system")
    system.install(package)
    check_report(system.command("brbed"), "/usr")
    check_daemon(system.command("brbed"), system.written / "etc/brbed/brbed.conf", workload,
                 tmp_path / "log")
    system.shell("apt-get -y --no-install-recommends install lintian; "
                 f"{LINTIAN} /{package.name}")


@pytest.mark.parametrize("release", RELEASES)
def test_arm64(privileged, url, release, tmp_path):
    """The guest is Debian 13 whichever release built the package, and has no dpkg database."""
    run("dpkg-deb", "--extract", build_package(url, release, "arm64", tmp_path), tmp_path / "files")
    drops = lab.cross_compile("drops", [CHECKOUT / "tests/emulated/workloads/drops.c"], "-O1")
    traced, attached = lab.run_scripts({
        "trace": "cp -r files/usr files/etc /; "
                 "brbed trace skb:kfree_skb --by reason --format json -- ./drops 100 0",
        "attach": "brbed-attach -o edges skb:kfree_skb -- ./drops 100 0",
    }, copy=[tmp_path / "files", drops]).values()

    trigger, = json.loads(traced.output())["triggers"]
    assert trigger["source"] == "brbe"
    # An interrupt can leave a hit with no path, and so in no group.
    assert trigger["hits"]["captured"] == 100 and groups_of(trigger).keys() == {"NO_SOCKET"}
    assert "udp_rcv" in json.dumps(trigger["paths"])
    assert "udp_rcv" in json.dumps(json.loads(attached.output())["edges"])
