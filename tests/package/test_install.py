# SPDX-License-Identifier: GPL-2.0
"""`make install` and `make uninstall`, from a clone."""
import re
import stat

import pytest

from installed import FILES, MAN_PAGES, check_daemon, check_report, files_below, make, run

UNIT = "lib/systemd/system/brbed.service"


@pytest.fixture(scope="module")
def clone(url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone") / "brbed"
    run("git", "clone", url, folder)
    make(folder)
    return folder


@pytest.mark.parametrize("variables, prefix, etc", [
    ([], "usr/local", "etc"),
    (["PREFIX=/usr/"], "usr", "etc"),
    (["PREFIX=/opt/tools"], "opt/tools", "opt/tools/etc"),
    (["PREFIX=/opt/tools", "SYSCONFDIR=/etc/opt"], "opt/tools", "etc/opt")])
def test_files_and_the_paths_in_them(clone, tmp_path, variables, prefix, etc):
    stage = tmp_path / "a user's stage"
    make(clone, "install", f"DESTDIR={stage}", *variables, umask=0o077)
    configuration = f"{etc}/brbed/brbed.conf"

    assert files_below(stage / prefix) >= FILES | MAN_PAGES | {UNIT}
    assert {name for name in files_below(stage) - {configuration}
            if not name.startswith(f"{prefix}/")} == set()
    for path in stage.rglob("*"):
        runs = path.is_dir() or path.parent.name == "bin"
        assert stat.S_IMODE(path.stat().st_mode) == (0o755 if runs else 0o644), path

    assert f"\nExecStart=/{prefix}/bin/brbed serve" in (stage / prefix / UNIT).read_text()
    assert f" /{configuration}\n" in run(stage / prefix / "bin/brbed", "serve", "--help")
    assert f"/{etc}/brbed/token" in (stage / configuration).read_text()
    for page in MAN_PAGES:
        text = (stage / prefix / page).read_text().replace("\\-", "-")
        assert "@" not in text
        for path in re.findall(r"(?<= )/\S*/brbed[^\s*]*", text):
            assert (stage / path[1:]).exists(), f"{page} names {path}"

    make(clone, "uninstall", f"DESTDIR={stage}", *variables)
    assert files_below(stage) == set()
    assert list(stage.rglob("*brbed*")) == []


def test_a_changed_configuration_is_kept(clone, tmp_path):
    make(clone, "install", f"DESTDIR={tmp_path}")
    mine = {"etc/brbed/brbed.conf", "etc/brbed/conf.d/mine.conf", "usr/local/bin/other"}
    for name in mine:
        (tmp_path / name).write_text("# mine\n")

    for target in ("install", "uninstall"):
        assert "Kept" in make(clone, target, f"DESTDIR={tmp_path}")
        assert {(tmp_path / name).read_text() for name in mine} == {"# mine\n"}
    assert files_below(tmp_path) == mine


def test_a_link_to_a_configuration_is_kept(clone, tmp_path):
    link = tmp_path / "etc/brbed/brbed.conf"
    link.parent.mkdir(parents=True)
    link.symlink_to("../not-mounted-yet")
    for target in ("install", "uninstall"):
        make(clone, target, f"DESTDIR={tmp_path}")
        assert link.is_symlink() and not link.exists()


@pytest.mark.parametrize("prefix, cause", [("~/local", "absolute"), ("/a&b", "cannot hold")])
def test_an_unusable_prefix_is_refused(clone, tmp_path, prefix, cause):
    output = make(clone, "install", f"DESTDIR={tmp_path}/", f"PREFIX={prefix}", status=2)
    assert re.search(f"PREFIX .*{cause}.*{re.escape(prefix)}", output)
    assert list(tmp_path.iterdir()) == []


def test_it_runs_with_the_clone_gone(privileged, clone, workload, tmp_path):
    prefix = tmp_path / "my tools"
    make(clone, "install", f"PREFIX={prefix}")
    assert run("git", "-C", clone, "status", "--porcelain") == ""
    assert f'\nExecStart="{prefix}/bin/brbed" serve' in (prefix / UNIT).read_text()

    moved = clone.rename(clone.with_name("gone"))
    try:
        check_report([prefix / "bin/brbed"], prefix)
        check_daemon([prefix / "bin/brbed"], prefix / "etc/brbed/brbed.conf", workload,
                     tmp_path / "log")
    finally:
        moved.rename(clone)
