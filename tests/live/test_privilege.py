# SPDX-License-Identifier: GPL-2.0
"""The daemon's two processes, and what they tell a service manager."""
import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import SEEK, Daemon, Workload, process_status, wait_until

ROOT = Path(__file__).parents[2]
NOBODY = "65534"
BPFTOOL = shutil.which("bpftool") or "/usr/sbin/bpftool"


@pytest.fixture
def start(privileged, binary, tmp_path):
    """Starts a daemon behind a wrapper, and lets it end in any way."""
    daemons = []

    def run(*args, wrapper=(), **options):
        command = [*wrapper, binary, "serve", "--listen=127.0.0.1:0", *map(str, args)]
        daemons.append(Daemon(command, tmp_path / f"daemon{len(daemons)}.log", **options))
        daemons[-1].wait_for_start()
        return daemons[-1]
    yield run
    for daemon in daemons:
        daemon.stop()


def in_descriptors(pid, read):
    """read(fd) for each descriptor that does not close meanwhile."""
    found = []
    for fd in os.listdir(f"/proc/{pid}/fd"):
        try:
            found.append(read(fd))
        except FileNotFoundError:
            pass
    return found


def open_files(pid):
    return set(in_descriptors(pid, lambda fd: os.readlink(f"/proc/{pid}/fd/{fd}")))


def tcp_sockets(pid):
    inodes = [line.split()[9] for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return open_files(pid) & {f"socket:[{inode}]" for inode in inodes}


def bpf_objects(pid):
    infos = in_descriptors(pid, lambda fd: Path(f"/proc/{pid}/fdinfo/{fd}").read_text())
    return set(re.findall(r"^(prog|map|link)_id:\s*(\d+)", "".join(infos), re.MULTILINE))


def is_loaded(kind, number):
    return not subprocess.run([BPFTOOL, kind, "show", "id", number], capture_output=True).returncode


def has_ended(pid):
    try:
        return process_status(pid)["State"].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def assert_powerless(pid):
    threads = os.listdir(f"/proc/{pid}/task")
    assert len(threads) > 1
    for status in (process_status(f"{pid}/task/{thread}") for thread in threads):
        assert {status[f"Cap{name}"] for name in ("Inh", "Prm", "Eff", "Amb")} == {"0" * 16}
        assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")


@pytest.mark.parametrize("source", [SEEK, f"--recording={ROOT}/examples/udp-drops.data"])
def test_the_process_that_listens_has_no_privilege(serve, source):
    daemon = serve(source)
    assert daemon.reload() == "reloaded"
    assert tcp_sockets(daemon.worker) and not tcp_sockets(daemon.process.pid)
    assert_powerless(daemon.worker)
    status = process_status(daemon.worker)
    assert {*status["Uid"].split(), *status["Gid"].split(), *status["Groups"].split()} == {NOBODY}
    assert {kind for kind, _ in bpf_objects(daemon.worker)} <= {"map"}


def test_the_worker_keeps_no_inherited_descriptor(start, tmp_path):
    with open(tmp_path / "private", "w") as private:
        daemon = start(SEEK, pass_fds=[private.fileno()], stdout=private)
    assert private.name in open_files(daemon.process.pid) - open_files(daemon.worker)


def test_a_root_that_cannot_change_its_user_says_so(start):
    daemon = start(SEEK, wrapper=["setpriv", "--bounding-set=-setuid", "--inh-caps=-setuid"])
    assert "has no capability but is still root" in daemon.log()
    assert_powerless(daemon.worker)


def test_a_program_that_only_root_can_read_is_named(serve, seeks, tmp_path):
    program = Path(shutil.copy(seeks, tmp_path))
    program.chmod(0o700)
    daemon = serve(f"uprobe:{program}:seek_once", "--name=t", "--source=callstack")
    workload = Workload(program)
    try:
        workload.seek(times=3)
        wait_until(lambda: any(
            (frame.get("symbol"), Path(frame.get("file", "")).name) == ("seek_once", "seeks.c")
            for path in daemon.trigger("t", 3)["paths"] for frame in path["frames"]), "a line")
    finally:
        workload.close()
    assert "refused the worker" not in daemon.log()


@pytest.mark.parametrize("victim, status", [("monitor", -signal.SIGKILL), ("worker", 1)])
def test_killing_either_process_ends_both_and_leaves_nothing(start, victim, status):
    daemon = start(SEEK)
    pids = {"monitor": daemon.process.pid, "worker": daemon.worker}
    objects = bpf_objects(pids["monitor"])
    assert {"prog", "map"} <= {kind for kind, _ in objects}
    assert all(is_loaded(*item) for item in objects)
    os.kill(pids[victim], signal.SIGKILL)
    assert daemon.process.wait(timeout=30) == status
    wait_until(lambda: has_ended(pids["worker"]), "the worker's end")
    wait_until(lambda: not any(is_loaded(*item) for item in objects), "the kernel to free them")
    assert (f"process {pids['worker']}, was ended by signal 9" in daemon.log()) == (status == 1)


def test_a_stopped_worker_does_not_hold_up_the_end(start):
    daemon = start(SEEK)
    os.kill(daemon.worker, signal.SIGSTOP)
    assert daemon.stop() == 0


class Manager:
    """systemd's end of sd_notify()."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(str(path))
        self.socket.settimeout(30)
        self.environment = {**os.environ, "NOTIFY_SOCKET": str(path)}

    def next(self):
        return dict(line.split("=", 1) for line in self.socket.recv(4096).decode().split("\n"))


@pytest.fixture
def manager(tmp_path):
    manager = Manager(tmp_path / "notify")
    with manager.socket:
        yield manager


def test_the_manager_hears_of_each_change_of_state(start, manager, tmp_path):
    config = tmp_path / "brbed.conf"
    config.write_text(f"[trigger absent]\non = nfs9:lookup\n[trigger t]\non = {SEEK}\n")
    daemon = start("-c", config, "--source=callstack", env=manager.environment)
    ready = {"READY": "1", "STATUS": f"Serving on {daemon.url.removeprefix('http://')}: "
                                     "1 of 2 triggers attached, source callstack"}
    assert manager.next() == ready

    config.write_text(config.read_text() + "dept = 3\n")
    daemon.reload()
    assert manager.next().keys() == {"RELOADING", "MONOTONIC_USEC"}
    refused = manager.next()
    assert refused["READY"] == "1" and "refused: " in refused["STATUS"]
    assert "brbed.conf:5: unknown key 'dept'" in refused["STATUS"]

    config.write_text(config.read_text().replace("dept", "depth"))
    daemon.reload()
    assert manager.next()["RELOADING"] == "1" and manager.next() == ready
    assert daemon.stop() == 0 and manager.next() == {"STOPPING": "1"}


def test_the_watchdog_is_fed_only_while_the_worker_advances(start, manager):
    daemon = start(SEEK, env={**manager.environment, "WATCHDOG_USEC": "1000000"})
    assert manager.next()["READY"] == "1"
    assert manager.next() == manager.next() == {"WATCHDOG": "1"}
    manager.socket.settimeout(2)
    with daemon.paused(), pytest.raises(TimeoutError):
        # Far more than can be on their way.
        for _ in range(50):
            manager.next()
    manager.socket.settimeout(30)
    assert manager.next() == {"WATCHDOG": "1"}


def activated(listener):
    """Options that pass a socket as systemd does."""
    return {"stdin": listener.fileno(),
            "wrapper": ["sh", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null', "sh"]}


def test_an_inherited_socket_outlives_reloads_and_the_daemon(start):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        for _ in range(2):
            daemon = start(SEEK, **activated(listener))
            assert daemon.reload() == "reloaded"
            assert daemon.url == url and daemon.json("/api/v1/triggers")["triggers"]
            assert daemon.stop() == 0


def test_a_socket_that_does_not_listen_is_refused(binary):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as datagrams:
        options = activated(datagrams)
        result = subprocess.run([*options.pop("wrapper"), binary, "serve", SEEK], **options,
                                capture_output=True, text=True, timeout=60)
    assert result.returncode == 2 and "a single ListenStream=" in result.stderr


def test_systemd_rates_the_service_3_8_or_safer():
    report = subprocess.check_output(
        ["systemd-analyze", "security", "--offline=true", ROOT / "brbed.service"], text=True)
    assert float(re.search(r"Overall exposure level for brbed.service: (\S+)", report)[1]) <= 3.8
