# SPDX-License-Identifier: GPL-2.0
"""brbed lets go of a file with its last process, and still has its names."""
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from footprint import family, links, read
from harness import SEEK, Workload, wait_until

pytestmark = [pytest.mark.usefixtures("privileged"), pytest.mark.lane("processes")]

USER_STACKS = [SEEK, "--name=t", "--where=fd == 4321", "--branches=any,u", "--source=callstack"]
# Far above the time that it takes, and far below any cache's patience.
SECONDS = 8


@pytest.fixture
def seeks(compile_program):
    """A build that no other test runs."""
    return compile_program("seeks.c", "-fno-omit-frame-pointer")


def holds(daemon, path):
    """Whether any of its processes has the file open or mapped, as lsof would say."""
    def of(pid):
        try:
            return "".join(links(pid).values()) + read(pid, "maps")
        except FileNotFoundError:
            return ""
    return any(str(path) in of(pid) for pid in family(daemon))


def frames_in(rows, path):
    return {(frame.get("symbol"), "line" in frame) for row in rows for frame in row["frames"]
            if frame["object"] == str(path)}


def run_once(path):
    workload = Workload(path)
    workload.seek(fd=4321)
    return workload


def with_padding(seeks, path, section, mib):
    (path.parent / "padding").write_bytes(b"x" * (mib << 20))
    subprocess.run(["objcopy", "--add-section", f"{section}={path.parent}/padding", seeks, path],
                   check=True)


def test_umount_succeeds_beside_the_daemon(binary, seeks, tmp_path):
    script = f"""
        mkdir d; mount -t tmpfs none d; cp {seeks} d/seeks
        "$@" --listen=unix:socket 2>log & trap "kill $!; wait" EXIT
        get() {{ curl -s --unix-socket socket localhost/api/v1/triggers/t; }}
        until get >/dev/null; do sleep 0.1; done
        (echo seek 4321 0 1; until get | grep -q seeks.c; do sleep 0.1; done) | d/seeks >/dev/null
        timeout {SECONDS} sh -c 'until umount d; do sleep 0.05; done'
        get"""
    result = subprocess.run(["unshare", "-m", "sh", "-ec", script, "sh", binary, "serve",
                             *USER_STACKS], cwd=tmp_path, capture_output=True, timeout=60)
    assert result.returncode == 0, result.stderr
    assert ("main", True) in frames_in(json.loads(result.stdout)["paths"], tmp_path / "d/seeks")


def test_umount_succeeds_inside_a_trace_that_still_names_the_program(brbed, seeks, tmp_path):
    script = f"""
        mount -t tmpfs none {tmp_path}; cp {seeks} {tmp_path}/seeks
        (until ls -l /proc/$PPID/fd | grep -q {tmp_path}/seeks; do sleep 0.05; done
         echo seek 4321 0 1) | {tmp_path}/seeks
        timeout {SECONDS} sh -c 'until umount {tmp_path}; do sleep 0.05; done'"""
    result = brbed("trace", *USER_STACKS, "--format=json", "--", "unshare", "-m", "sh", "-ec",
                   script)
    assert "ended with status" not in result.stderr
    trigger, = json.loads(result.stdout)["triggers"]
    assert ("main", True) in frames_in(trigger["paths"], tmp_path / "seeks")


@pytest.mark.parametrize("section, has_lines", [
    (".small", True), (".large_data", True), (".debug_large", False)])
def test_a_deleted_program_is_let_go_and_named_from_a_copy(serve, seeks, tmp_path, section,
                                                           has_lines):
    """With a depth of 1, nothing has asked for the program's own names while it ran."""
    path = tmp_path / "program"
    with_padding(seeks, path, section, 0 if section == ".small" else 8)
    daemon = serve(*USER_STACKS, "--depth=1", "--memory-limit=16M")
    workload = run_once(path)
    wait_until(lambda: daemon.json("/api/v1/triggers/t")["paths"] and holds(daemon, path), "a pin")
    path.unlink()
    workload.close()
    wait_until(lambda: not holds(daemon, path), "its release", SECONDS)
    wait_until(lambda: ("main", has_lines) in frames_in(
        daemon.json("/api/v1/triggers/t/snapshots")["snapshots"], path), "its names")
    wait_until(lambda: (copies := daemon.json("/api/v1/status")["limits"]["copied_file_bytes"])
               and 0 < copies["used"] <= copies["limit"] < 8 << 20, "the copy to be counted")


def test_a_zombie_holds_nothing(serve, seeks, tmp_path):
    path = shutil.copy(seeks, tmp_path)
    daemon, workload = serve(*USER_STACKS), run_once(path)
    wait_until(lambda: holds(daemon, path), "a pin")
    workload.process.kill()
    wait_until(lambda: not holds(daemon, path), "its release", SECONDS)
    assert ") Z " in Path(f"/proc/{workload.pid}/stat").read_text()
    workload.close()


def test_a_build_that_still_runs_elsewhere_does_not_hold_its_first_file(serve, seeks, tmp_path):
    first, second = (shutil.copy(seeks, tmp_path / name) for name in ("first", "second"))
    daemon, older = serve(*USER_STACKS), run_once(first)
    wait_until(lambda: holds(daemon, first), "a pin")
    younger = run_once(second)
    older.close()
    wait_until(lambda: not holds(daemon, first), "its release", SECONDS)
    wait_until(lambda: holds(daemon, second), "a pin of the other")
    younger.close()


def test_a_library_is_let_go_after_dlclose(serve, compile_program):
    library = compile_program("symbols_library.c", "-shared", "-fPIC", "-DFUNCTION=one")
    daemon = serve(*USER_STACKS)
    with subprocess.Popen([compile_program("symbols_target.c")], stdin=subprocess.PIPE,
                          stdout=subprocess.DEVNULL, bufsize=0) as target:
        target.stdin.write(b"load %s\n" % os.fsencode(library))
        wait_until(lambda: holds(daemon, library), "a pin")
        target.stdin.write(b"unload -\n")
        wait_until(lambda: not holds(daemon, library), "its release")
