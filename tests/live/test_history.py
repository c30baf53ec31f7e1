# SPDX-License-Identifier: GPL-2.0
"""Windows, the timeline, diffs and whole snapshots."""
import re
import time
from collections import Counter
from pathlib import Path

import perfdata as pd
import pytest
from api import Api, exposing, seconds_of
from harness import SEEK, groups_of, wait_until

T = "/api/v1/triggers/t"
# A window starts up to 2.5 s earlier than it is aimed: counts can be a second old, it starts with
# a stored one of up to a second, and its length is rounded. A slow request makes it start later.
QUIET_SECONDS, AIM_SECONDS = 6, 3.5


@pytest.fixture
def start(serve, workload):
    def run(*more):
        return Api(serve(SEEK, "--name=t", "--by=offset", "--rate=0",
                         "--where", f"pid == {workload.pid}", *more))
    return run


def seek(api, workload, counts):
    """Returns once the daemon has counted them."""
    total = api.get(T)["hits"]["captured"] + sum(counts.values())
    for offset, times in counts.items():
        workload.seek(offset=offset, times=times)
    wait_until(lambda: api.get(T)["hits"]["captured"] == total, f"{total} captures")


def by_group(rows, key="count"):
    counts = Counter()
    for row in rows:
        counts[row["group"]] += row[key]
    return counts


class Pause:
    """A quiet time between two phases of a workload."""

    def __init__(self, api):
        self.api, self.start = api, time.time()
        time.sleep(QUIET_SECONDS)
        self.end = time.time()

    def window(self):
        return f"window={round(time.time() - self.start - AIM_SECONDS)}s"

    def get_since(self, url):
        reply = self.api.get(url + self.window())
        start = seconds_of(reply.get("triggers", [reply])[0]["window"]["start"])
        assert self.start < start < self.end
        return reply


def test_a_window_and_a_diff_tell_the_new_from_the_old(start, workload):
    api = start("--source=callstack")
    seek(api, workload, {1: 200, 2: 100, 3: 600, 4: 100})
    pause = Pause(api)
    seek(api, workload, {2: 51, 3: 49, 4: 300, 5: 100})
    recent = {"2": 51, "3": 49, "4": 300, "5": 100}

    window = pause.get_since(T + "?")
    assert groups_of(window) == by_group(window["paths"]) == recent
    assert window["hits"]["captured"] == window["totals"]["snapshots"] == 500
    assert groups_of(pause.get_since("/api/v1/triggers?")["triggers"][0]) == recent
    assert groups_of(api.get(T + "?window=1h")) == groups_of(api.get(T))
    assert b"t: 500 " in api.get(f"{T}/export?{pause.window()}")

    diff = pause.get_since(T + "/diff?baseline=1h&")
    assert diff["baseline"]["end"] == diff["window"]["start"] and "note" not in diff
    assert {kind: [(row["group"], row["baseline_count"], row["count"], row["baseline_share"],
                    row["share"]) for row in diff[kind]]
            for kind in ("appeared", "vanished", "changed")} == {
        "appeared": [("5", 0, 100, 0, 0.2)],
        "vanished": [("1", 200, 0, 0.2, 0)],
        "changed": [("3", 600, 49, 0.6, 0.098), ("4", 100, 300, 0.1, 0.6)]}
    assert pause.get_since(T + "/diff?limit=1&")["truncated"]
    only = pause.get_since(T + "/diff?group=4&")
    assert not only["appeared"] and by_group(only["changed"]) == {"4": 300}

    new = diff["appeared"][0]
    examples = api.get(f"{T}/snapshots?path={new['id']}&group=5")["snapshots"]
    assert examples and {(one["site"], one["group"]) for one in examples} == {(new["site"], "5")}

    intervals = api.get(T + "/timeline")["intervals"]
    assert [one["end"] for one in intervals[:-1]] == [one["start"] for one in intervals[1:]]
    assert sum(one["hits"]["captured"] for one in intervals) == 1500
    assert sum(one["hits"]["captured"] for one in intervals
               if seconds_of(one["end"]) < pause.end) == 1000


def test_history_is_bounded_in_time_and_a_reload_keeps_it(serve, workload, tmp_path):
    config = tmp_path / "brbed.conf"
    trigger = f"[trigger t]\non = {SEEK}\nwhere = pid == {workload.pid}\nby = offset\n"
    config.write_text(trigger)
    api = Api(serve("-c", config))
    seek(api, workload, {1: 7})
    assert "every path is new" in api.get(T + "/diff")["note"]
    config.write_text("[server]\nhistory = 2h\n" + trigger)
    assert api.daemon.reload() == "reloaded"
    assert groups_of(api.get(T + "?window=2h")) == {"1": 7}

    config.write_text("[server]\nhistory = 1s\n" + trigger)
    assert api.daemon.reload() == "reloaded"
    assert "at most 1s" in api.get(T + "?window=2s", 400)["detail"]
    wait_until(lambda: not api.get(T + "?window=1s")["paths"], "the hits to age")
    config.write_text(trigger)
    assert api.daemon.reload() == "reloaded"
    kept, whole = api.get(T + "?window=1h"), api.get(T)
    assert not kept["paths"] and kept["window"]["start"] > whole["window"]["start"]
    assert groups_of(whole) == {"1": 7}


def test_every_path_keeps_an_example_while_another_floods(start, workload):
    api = start("--source=callstack", "--depth=2")
    before = time.time()
    seek(api, workload, {offset: 1 for offset in range(1, 101)})
    seek(api, workload, {0: 5000})
    latest = api.get(T + "/snapshots")
    assert latest["truncated"] and [one["group"] for one in latest["snapshots"]] == ["0"] * 20
    times = [seconds_of(one["time"]) for one in latest["snapshots"]]
    assert times == sorted(times, reverse=True) and before - 1 < times[-1] < time.time()

    paths = api.get(T + "?limit=0")["paths"]
    assert len(paths) >= 101
    for path in paths:
        example = api.daemon.json(
            f"{T}/snapshots?limit=1&path={path['id']}&group={path['group']}")["snapshots"][0]
        assert len(example["frames"]) > len(path["frames"]) == 2
        assert [(frame["symbol"], frame["offset"]) for frame in example["frames"][:2]] == \
            [(frame["symbol"], frame["offset"]) for frame in path["frames"]]
    assert not api.get(T + "/snapshots?path=0000000000000000")["snapshots"]


def test_addresses_and_processes_show_only_while_they_are_exposed(serve, workload, tmp_path):
    config = tmp_path / "brbed.conf"
    trigger = f"[trigger t]\non = {SEEK}\nwhere = pid == {workload.pid} && comm == \"top-secret\"\n"
    workload.ask(b"name top-secret")
    config.write_text("[server]\nsource = callstack\n" + trigger)
    api = Api(serve("-c", config))
    seek(api, workload, {0: 1})

    def expose(words):
        config.write_text(f"[server]\nsource = callstack\nexpose = {words}\n" + trigger)
        assert api.daemon.reload() == "reloaded"
        return api.get(T + "/snapshots")["snapshots"][0]

    def everything():
        return "".join(api.daemon.text(route.format(name="t")) for route in api.document["paths"])

    snapshot = expose("processes")
    assert (snapshot["pid"], snapshot["comm"]) == (workload.pid, "top-secret")
    assert not re.search("ffff[0-9a-f]{12}", everything())

    snapshot = expose("addresses")
    assert "pid" not in snapshot and "top-secret" not in everything()
    kallsyms = {(name, int(address, 16)) for address, _, name, *_ in
                map(str.split, Path("/proc/kallsyms").read_text().splitlines())}
    assert {(frame.get("symbol"), int(frame["address"], 16) - int(frame["offset"], 16))
            for frame in snapshot["frames"]} <= kallsyms, snapshot

    assert set(expose("none")) == {"time", "cpu", "path", "site", "frames"}
    assert not re.search(f"ffff[0-9a-f]{{12}}|top-secret|pid == {workload.pid}", everything())


@pd.needs_public
def test_snapshots_are_those_that_perf_prints(serve, tmp_path):
    recording = pd.PUBLIC / "perf.data.branch-4.14"
    api = Api(serve("--recording", recording, "--name=t", *exposing("addresses", tmp_path)))
    theirs = pd.parse_brstack(pd.perf("script", "-F", "brstack", "-i", recording), fields=6)
    ours = api.get(T + "/snapshots?limit=0")["snapshots"]
    assert [[(branch["from"]["address"], branch["to"]["address"], branch["mispredicted"],
              branch.get("cycles", 0)) for branch in snapshot["branches"]]
            for snapshot in reversed(ours)] == [
        [(source, target, flag == "M", int(cycles)) for source, target, flag, _, _, cycles in line]
        for line in theirs]
    assert Counter(snapshot["path"] for snapshot in ours) == \
        {path["id"]: path["count"] for path in api.get(T)["paths"]}


def test_what_a_recording_lacks_is_left_out(serve, tmp_path):
    event, path = pd.Event(fields=pd.IP | pd.TID | pd.BRANCH_STACK), tmp_path / "perf.data"
    path.write_bytes(pd.file_mode([event], [event.sample([(0x401000, 0x402000)])]))
    snapshot, = Api(serve("--recording", path, "--name=t")).get(T + "/snapshots")["snapshots"]
    assert set(snapshot) == {"path", "site", "branches"}
    assert set(snapshot["branches"][0]) == {"from", "to", "type", "mispredicted"}
    assert "401000" not in str(snapshot)
