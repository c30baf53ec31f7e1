# SPDX-License-Identifier: GPL-2.0
"""More hits than the daemon can take, and hits that its own work makes."""
import os
import re
import subprocess
import time
from pathlib import Path

import pytest
from footprint import family, memory
from harness import SEEK, passed_filter, wait_until

MIB = 1 << 20
# Each of them fires while the daemon reads its ring, reports, answers or sleeps.
OWN_WORK = ("raw_syscalls:sys_enter", "raw_syscalls:sys_exit", "sched:sched_switch",
            "sched:sched_waking", "kmem:kmem_cache_alloc", "kmem:kfree", "timer:hrtimer_start",
            "net:net_dev_queue")


@pytest.fixture
def storm(compile_program):
    """programs/wander.c, which stops when it is asked for its count.

    Each has its own session, since the scheduler may share a CPU out by session.
    """
    def start():
        started.append(subprocess.Popen(["sh", "-c", f"read go; exec {program}"], bufsize=0,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        start_new_session=True))
        return started[-1]
    program, started = compile_program("wander.c", "-fno-omit-frame-pointer"), []
    yield start
    for process in started:
        process.kill()
        process.wait()


def sections(pids):
    return "".join(f"[trigger t{n}]\non = {SEEK}\nwhere = pid == {pid} && fd == 999\nby = offset\n"
                   "branches = any,u,k\ndepth = 16\nrate = 0\n" for n, pid in enumerate(pids))


def hits_in_metrics(metrics, name):
    return {outcome: int(count) for outcome, count in
            re.findall(f'^brbed_hits_total{{trigger="{name}",outcome="(\\w+)"}} (\\d+)', metrics,
                       re.MULTILINE)}


def cpu_seconds(pid):
    return sum(int(stat.read_text().split()[0])
               for stat in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


@pytest.mark.parametrize("limit, seconds", [
    (16, 2), *(pytest.param(limit, 8, marks=pytest.mark.release) for limit in (16, 256))])
def test_a_storm_stays_under_the_ceiling_and_is_accounted_for(serve, storm, tmp_path, limit,
                                                              seconds):
    """Sixteen triggers take all the memory that there is for tables, and each hit is a new row."""
    process, config = storm(), tmp_path / "storm.conf"
    config.write_text(f"[server]\nmemory_limit = {limit}M\n" + sections([process.pid] * 16))
    daemon = serve("-c", config)
    # A reader with a CPU of its own may keep up, so the ring is filled before it starts.
    with daemon.paused():
        process.stdin.write(b"go\n")
        wait_until(lambda: cpu_seconds(process.pid) > 0.5, "a full ring")
    peak, captured, end = 0, [], time.monotonic() + seconds

    def watch():
        nonlocal peak
        captured.append(hits_in_metrics(daemon.text("/metrics"), "t0")["captured"])
        peak = max(peak, memory(daemon))
        return (time.monotonic() > end and captured[-1] > captured[0]
                and daemon.json("/api/v1/triggers/t0?limit=1"))

    wait_until(lambda: (report := watch()) and report.get("max_undercount"), "full tables", 90)
    assert daemon.reload() == "reloaded"
    daemon.text("/healthz")
    total = int(process.communicate()[0])

    def settled():
        metrics = daemon.text("/metrics")
        hits = [hits_in_metrics(metrics, f"t{n}") for n in range(16)]
        return min(map(passed_filter, hits)) >= total and hits

    for hits in wait_until(settled, "the last hits"):
        assert hits["captured"] + hits["lost"] == passed_filter(hits) == total
        assert hits["captured"] and hits["lost"]
    print(f"{total} hits, {hits['captured']} captured, {peak / MIB:.1f} of {limit} MiB")
    assert captured == sorted(captured)
    assert peak <= limit * MIB


def threads_of(pid):
    return map(int, os.listdir(f"/proc/{pid}/task"))


def slow_down(leader, niceness=7):
    """Whether the scheduler shares a CPU out by thread or by session."""
    for thread in threads_of(leader):
        os.setpriority(os.PRIO_PROCESS, thread, os.nice(0) + niceness)
    if (session := Path(f"/proc/{leader}/autogroup")).exists():
        assert os.getsid(leader) == leader
        session.write_text(str(niceness))


def test_a_signal_ends_the_daemon_in_a_storm(serve, storm, tmp_path):
    """The worker shares one CPU with four storms, so it never finds the ring empty."""
    processes, config = [storm() for _ in range(4)], tmp_path / "storm.conf"
    pids = [process.pid for process in processes]
    config.write_text(sections(pids))
    daemon = serve("-c", config)
    # With a fair share it would about keep up.
    slow_down(daemon.worker)
    for task in (*pids, *threads_of(daemon.worker)):
        os.sched_setaffinity(task, [min(os.sched_getaffinity(0))])
    for process in processes:
        process.stdin.write(b"go\n")
    wait_until(lambda: hits_in_metrics(daemon.text("/metrics"), "t0")["lost"], "a full ring")
    assert daemon.stop() == 0 and all(process.poll() is None for process in processes)


def switches(pid):
    """The kernel's own count of the times that the process's threads left a CPU."""
    return sum(int(count) for status in Path(f"/proc/{pid}/task").glob("*/status")
               for count in re.findall(r"ctxt_switches:\s+(\d+)", status.read_text()))


def test_hits_of_its_own_making_neither_feed_on_themselves_nor_go_uncounted(serve, tmp_path):
    config = tmp_path / "own.conf"
    config.write_text(f"[trigger none]\non = {SEEK}\nwhere = pid == 0\n")
    daemon = serve("-c", config)
    worker, = (pid for pid, name in family(daemon).items() if name == "brbed-worker")
    config.write_text("".join(f"[trigger {on}]\non = {on}\nwhere = pid == {worker}\nrate = 0\n"
                              for on in OWN_WORK))
    at_most = -switches(worker)
    assert daemon.reload() == "reloaded"
    at_least = -switches(worker)

    def all_hits():
        metrics = daemon.text("/metrics")
        return {on: hits_in_metrics(metrics, on) for on in OWN_WORK}

    wait_until(lambda: all_hits()["net:net_dev_queue"]["captured"] > 20, "its own replies")
    wait_until(lambda: not daemon.json("/api/v1/status")["lines_pending"], "its names")
    worked = cpu_seconds(worker)
    time.sleep(3)
    assert cpu_seconds(worker) - worked < 1, "it keeps itself busy"

    at_least += switches(worker)
    wait_until(lambda: passed_filter(all_hits()["sched:sched_switch"]) >= at_least, "its switches")
    hits = all_hits()
    assert passed_filter(hits["sched:sched_switch"]) <= at_most + switches(worker)
    assert all(hits[on]["captured"] for on in OWN_WORK), hits
