# SPDX-License-Identifier: GPL-2.0
"""Every hit ends in exactly one outcome. The workload itself says how many there were."""
import json
import time

from harness import SEEK, groups_of, passed_filter, wait_until


def mine(workload, rest="fd == 999"):
    return f"pid == {workload.pid} && {rest}"


def uprobe(seeks):
    """Only the workload runs this code, so even the filtered hits are all its own."""
    return f"uprobe:{seeks}:seek_once"


def test_every_hit_is_captured_when_there_is_room(serve, workload):
    daemon = serve(SEEK, "--name=t", "--rate=0", "--where", mine(workload))
    workload.seek(times=5000)
    wait_until(lambda: passed_filter(daemon.trigger("t", 0)["hits"]) >= 5000, "the hits")
    trigger = daemon.trigger("t", 0)
    assert trigger["hits"]["captured"] == trigger["totals"]["snapshots"] == 5000
    assert sum(path["count"] for path in trigger["paths"]) == 5000


def test_outcomes_sum_to_the_hits_with_a_filter_and_a_rate_limit(serve, workload, seeks):
    daemon = serve(uprobe(seeks), "--name=t", "--rate=100", "--where", "arg0 == 999")
    workload.seek(fd=998, times=700)
    workload.seek(fd=999, times=3000)
    hits = daemon.trigger("t", 3700)["hits"]
    assert sum(hits.values()) == 3700
    assert hits["filtered"] == 700
    assert hits["rate_limited"] > 2000 and hits["captured"] >= 100


def test_outcomes_sum_to_the_hits_when_the_ring_overflows(serve, workload, seeks):
    daemon = serve(uprobe(seeks), "--name=t", "--rate=0", "--memory-limit=16M")
    with daemon.paused():
        workload.seek(times=30_000)
    hits = daemon.trigger("t", 30_000)["hits"]
    assert hits["lost"] > 0 and hits["captured"] > 0
    assert hits["lost"] + hits["captured"] == sum(hits.values()) == 30_000
    assert f'outcome="lost"}} {hits["lost"]}\n' in daemon.text("/metrics")


def test_a_tracepoints_hits_are_accounted_for_when_the_ring_overflows(serve, workload):
    daemon = serve(SEEK, "--name=t", "--rate=0", "--memory-limit=16M", "--where", mine(workload))
    with daemon.paused():
        workload.seek(times=100_000)
    wait_until(lambda: passed_filter(daemon.trigger("t", 0)["hits"]) >= 100_000, "the hits")
    hits = daemon.trigger("t", 0)["hits"]
    assert hits["lost"] > 0 and hits["captured"] > 0
    assert hits["lost"] + hits["captured"] == passed_filter(hits) == 100_000


def test_rate_allows_a_burst_of_one_second_and_then_refills(serve, workload, seeks):
    daemon = serve(uprobe(seeks), "--name=t", "--rate=500")
    workload.seek(times=500)
    assert daemon.trigger("t", 500)["hits"]["captured"] == 500

    time.sleep(2.5)
    start = time.monotonic()
    workload.start_storm()
    time.sleep(2)
    total = 500 + workload.end_storm()
    seconds = time.monotonic() - start
    in_storm = daemon.trigger("t", total)["hits"]["captured"] - 500
    # A full bucket, however long it stood idle, and then the rate.
    assert 500 + 500 * (seconds - 1) <= in_storm <= 500 + 500 * (seconds + 0.2)


def test_triggers_on_one_hook_each_get_their_own_hits(serve, workload, tmp_path):
    config = tmp_path / "many.conf"
    config.write_text("".join(f"[trigger t{n}]\non = {SEEK}\nby = offset\nrate = {n % 2 * 1000}\n"
                              f"where = {mine(workload, f'fd >= {900 + n}')}\n" for n in range(64)))
    daemon = serve("-c", config)
    for fd in range(900, 964):
        workload.seek(fd=fd, offset=fd)
    for n in range(64):
        wait_until(lambda: daemon.trigger(f"t{n}", 0)["hits"]["captured"] == 64 - n, f"t{n}")
        assert groups_of(daemon.trigger(f"t{n}", 0)) == {str(fd): 1 for fd in range(900 + n, 964)}


def test_a_command_counts_with_its_children_and_nothing_else(privileged, brbed, seeks, workload):
    workload.start_storm()
    script = f"echo seek 999 0 30 | {seeks}; (echo seek 999 0 12 | {seeks} &) | cat"
    result = brbed("trace", SEEK, "--where=fd == 999", "--format=json", "--", "sh", "-c", script)
    assert workload.end_storm() > 0
    hits = json.loads(result.stdout)["triggers"][0]["hits"]
    assert hits["captured"] == 42
    assert hits["filtered"] > 0
