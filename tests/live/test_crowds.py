# SPDX-License-Identifier: GPL-2.0
"""Too many clients, and too many paths."""
import contextlib
import json
import resource
import select
import socket
import ssl
import subprocess
import time
from urllib.parse import urlsplit

import perfdata as pd
import pytest
from api import Api, memory_of, path_series, protected
from harness import SEEK, groups_of, wait_until

T = "/api/v1/triggers/t"
CROWD = 1000
MAX_CONNECTIONS = 256
SCRAPE_SECONDS = 2


def get(path):
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


@pytest.fixture
def connect():
    """Opens a connection to a daemon of this test, and closes them all at its end."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    with contextlib.ExitStack() as stack:
        def run(daemon, first_bytes=b""):
            url, client = urlsplit(daemon.url), stack.enter_context(socket.socket())
            # Or the kernel would take in a whole reply for a client that reads none of it.
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.settimeout(30)
            client.connect((url.hostname, url.port))
            client.sendall(first_bytes)
            return client
        yield run
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def read_all(client):
    """All that came before the connection ended, in whichever way."""
    data = b""
    with contextlib.suppress(ConnectionResetError):
        while more := client.recv(65536):
            data += more
    return data


def problem_in(reply):
    head, _, body = reply.partition(b"\r\n\r\n")
    problem = json.loads(body)
    assert head.startswith(b"HTTP/1.1 %d " % problem["status"]) and b"problem+json" in head
    return problem["status"], problem["detail"]


def timed_scrape(daemon, **options):
    start = time.monotonic()
    with daemon.request("/metrics", **options) as reply:
        assert reply.status == 200 and b"\nbrbed_healthy 1\n" in reply.read()
    assert time.monotonic() - start < SCRAPE_SECONDS


@pytest.fixture
def options(workload):
    return [SEEK, "--name=t", "--rate=0", "--by=offset", "--where", f"pid == {workload.pid}"]


def gather(daemon, workload, join, **scrape):
    """Has a crowd join while hits come and scrapes go on. Returns it."""
    crowd = []
    for number in range(1, CROWD + 1):
        crowd.append(join())
        if number % 200 == 0:
            workload.seek(times=1000)
            timed_scrape(daemon, **scrape)
    return crowd


def assert_nothing_lost(daemon, count):
    def hits():
        with daemon.request(T + "?limit=1") as reply:
            return json.load(reply).get("hits", {})
    wait_until(lambda: hits().get("captured") == count, f"{count} captures", seconds=90)


def test_idle_and_trickling_clients_are_told_why_they_must_go(serve, workload, options, connect):
    daemon = serve(*options)
    beginnings = iter([b"", b"GET /metr", b"GET /metrics HTTP/1.1\r\nX-Slow: "] * CROWD)
    crowd = gather(daemon, workload, lambda: connect(daemon, next(beginnings)))
    assert_nothing_lost(daemon, 5000)

    slowest, joined = connect(daemon, b"GET /metrics HTTP/1.1\r\nX-Slow: "), time.monotonic()
    answered = select.poll()
    answered.register(slowest, select.POLLIN)
    while not answered.poll(700):
        slowest.send(b"x")
        assert time.monotonic() < joined + 30
    assert problem_in(read_all(slowest)) == (408, "a whole request must arrive within 10 seconds")
    assert time.monotonic() > joined + 9

    refusals = [problem_in(read_all(client)) for client in crowd]
    assert set(refusals[:CROWD - MAX_CONNECTIONS]) == {
        (503, "more than 256 connections are open, and this one was the slowest")}
    assert refusals[-1][0] == 408
    connections = daemon.json("/api/v1/status")["limits"]["connections"]
    assert connections["overflowed"] == CROWD + 1


def test_clients_that_hang_up_half_way_leave_nothing_open(serve, workload, options, connect):
    daemon = serve(*options)
    requests = iter([b"", b"GET /", get("/metrics"), get(T + "/diff")] * CROWD)

    def join():
        client = connect(daemon, next(requests))
        client.shutdown(socket.SHUT_WR)
        return client
    gather(daemon, workload, join)
    assert_nothing_lost(daemon, 5000)
    wait_until(lambda: daemon.json("/api/v1/status")["limits"]["connections"]["used"] == 1,
               "the others to be closed")


def test_unfinished_tls_handshakes_keep_no_scrape_out(serve, workload, options, connect, tmp_path):
    daemon = serve(*options, "-c", protected(tmp_path, "secret"))
    beginnings = iter([b"", b"\x16\x03\x01\x02\x00\x01"] * CROWD)
    crowd = gather(daemon, workload, lambda: connect(daemon, next(beginnings)),
                   context=ssl.create_default_context(cafile=tmp_path / "cert"),
                   headers={"Authorization": "Bearer secret"})
    assert b"HTTP" not in read_all(crowd[0])


def test_a_crowd_that_asks_for_much_and_reads_nothing(serve, workload, options, connect):
    daemon = serve(*options, "--source=callstack", "--memory-limit=184M")
    for offset in range(2000):
        workload.seek(offset=offset)
    assert_nothing_lost(daemon, 2000)
    wait_until(lambda: not daemon.json("/api/v1/status")["lines_pending"], "source lines")
    size, before = len(daemon.text(T + "?limit=0")), memory_of(daemon, "VmRSS")
    assert size * MAX_CONNECTIONS > 128 << 20

    routes = iter(["?limit=0", "?limit=0&window=1h", "/snapshots?limit=0", "/diff?limit=0"] * CROWD)
    crowd = gather(daemon, workload, lambda: connect(daemon, get(T + next(routes))))
    assert_nothing_lost(daemon, 7000)
    assert memory_of(daemon, "VmHWM") - before < 64
    heads = set()
    for client in crowd:
        with contextlib.suppress(ConnectionResetError):
            heads.add(client.recv(12))
    assert {b"HTTP/1.1 200", b"HTTP/1.1 503"} <= heads


def test_reloads_and_the_end_cut_through_a_full_queue(serve, options, connect, tmp_path):
    token, config = tmp_path / "token", tmp_path / "brbed.conf"
    token.write_text("secret")
    config.write_text(f"[server]\ntoken_file = {token}\n")
    daemon = serve(*options, "-c", config)
    request = get(T + "/diff").replace(b"Host", b"Authorization: Bearer secret\r\nHost")
    for _ in range(5):
        for _ in range(100):
            connect(daemon, request * 20)
        assert daemon.reload() == "reloaded"
        timed_scrape(daemon, headers={"Authorization": "Bearer secret"})
    for _ in range(100):
        connect(daemon, request * 20)
    assert daemon.stop() == 0


def test_a_request_that_is_larger_than_any_buffer_is_cut_off(serve, options, connect):
    daemon = serve(*options)
    for request, status in ((b"GET /" + b"x" * 60000, b"414"),
                            (b"GET / HTTP/1.1\r\nX: " + b"x" * 60000, b"431")):
        assert read_all(connect(daemon, request)).startswith(b"HTTP/1.1 " + status)
    timed_scrape(daemon)


def test_a_reply_that_would_be_too_large_is_refused_with_the_cure(serve, tmp_path):
    event, path = pd.Event(), tmp_path / "perf.data"
    path.write_bytes(pd.file_mode([event], [
        event.sample([(0x400000 + 8 * (first + step), 0x500000) for step in range(64)])
        for first in range(2000)]))
    api = Api(serve("--recording", path, "--name=t", "--depth=64", "--memory-limit=64M"))
    assert "over 8 MiB; ask for less with limit" in api.get(T + "?limit=0", 422)["detail"]
    assert len(api.get(T + "?limit=3")["paths"]) == 3


@pytest.fixture
def maze(compile_program):
    program = compile_program("maze.c", "-O0", "-fno-omit-frame-pointer")
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0) as process:
        yield process


@pytest.mark.parametrize("nr_paths", [1 << 16, pytest.param(1 << 20, marks=pytest.mark.release)])
def test_more_distinct_paths_than_the_tables_hold(serve, maze, nr_paths):
    """Groups tell the parts of the workload apart: 0 is the flood, and 1 and 2 are frequent."""
    daemon = serve(SEEK, "--name=t", "--rate=0", "--by=offset", "--where", f"pid == {maze.pid}",
                   "--source=callstack", "--branches=any,u", "--depth=48", "--memory-limit=184M",
                   "--max-series=200")
    api, series, batch = Api(daemon), {}, 4096
    nr_batches = nr_paths // batch

    def walk(first, count, times, offset):
        maze.stdin.write(f"{first} {count} {times} {offset}\n".encode())
        assert int(maze.stdout.readline()) == count * times

    def newest_group():
        return [one["group"] for one in daemon.json(T + "/snapshots?limit=1")["snapshots"]]

    def scrape():
        later = path_series(daemon)
        assert len(later) <= 201 and all(later[labels] >= count for labels, count in series.items())
        return later

    for number in range(nr_batches):
        walk(number * batch, batch, 1, 0)
        walk(0, 1, 100, 1)
        walk(1, 1, 100 * (number >= nr_batches * 3 // 4), 2)
        # The ring holds a batch, so none is lost if the next waits for this one.
        walk(0, 1, 1, 3 + number % 2)
        wait_until(lambda: newest_group() == [str(3 + number % 2)], "the ring to empty")
        series = scrape()

    truth = {"0": nr_paths, "1": 100 * nr_batches, "2": 25 * nr_batches,
             "3": nr_batches // 2, "4": nr_batches // 2}
    assert_nothing_lost(daemon, sum(truth.values()))
    for report in (api.get(T + "?limit=2"), api.get(T + "?limit=2&window=1h")):
        error = report["max_undercount"]
        assert report["truncated"] and groups_of(report) == truth and error < truth["2"]
        assert [path["group"] for path in report["paths"]] == ["1", "2"]
        for path in report["paths"]:
            assert path["count"] <= truth[path["group"]] <= path["count"] + error
            assert api.get(f"{T}/snapshots?limit=1&path={path['id']}")["snapshots"]

    series = scrape()
    assert sum(series.values()) == sum(truth.values())
    late, = (count for labels, count in series.items() if 'group="2"' in labels)
    assert late > truth["2"] / 2
    limits = api.get("/api/v1/status")["limits"]
    assert all(limit["used"] <= limit["limit"] for limit in limits.values())
    assert limits["paths"]["overflowed"] and limits["series"]["overflowed"]
    assert memory_of(daemon, "VmHWM") < 128
