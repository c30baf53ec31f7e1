# SPDX-License-Identifier: GPL-2.0
"""The daemon's routes, as curl, Prometheus and scripts see them."""
import gzip
import json
import os
import re
import socket
import ssl
import subprocess
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from api import Api, exposing, path_series, protected
from harness import SEEK, Daemon, groups_of, wait_until

OTHER = 'trigger="t",group="",path="other",site="other"'


def check_metrics(text):
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, text=True,
                             capture_output=True, check=False)
    assert checked.returncode == 0, checked.stdout + checked.stderr


def wait_for_captured(daemon, count):
    wait_until(lambda: daemon.trigger("t", 0)["hits"]["captured"] == count, f"{count} captures")
    return daemon.trigger("t", 0)


@pytest.fixture
def options(workload):
    return [SEEK, "--name=t", "--where", f"pid == {workload.pid}"]


def test_call_stacks_are_labelled_and_never_pass_for_branches(serve, workload, options):
    daemon = serve(*options, "--source=callstack")
    workload.seek(times=10)
    trigger = wait_for_captured(daemon, 10)
    assert trigger["source"] == daemon.json("/api/v1/status")["source"] == "callstack"
    assert "edges" not in trigger and trigger["totals"] == {"snapshots": 10}
    path, = trigger["paths"]
    assert "branches" not in path and re.fullmatch("[0-9a-f]{16}", path["id"])
    assert {frame["object"] for frame in path["frames"]} == {"vmlinux"}
    assert not [frame for frame in path["frames"] if "bpf" in frame["symbol"]]

    metrics = daemon.text("/metrics")
    assert 'brbed_source_info{source="callstack"} 1' in metrics
    assert "brbed_branches_total{" not in metrics and "mispredicted_total{" not in metrics
    assert path_series(daemon)[
        f'trigger="t",group="",path="{path["id"]}",site="{path["site"]}"'] == 10
    check_metrics(metrics)


def test_kernel_frames_are_those_of_kallsyms_and_give_no_address(serve, workload, options):
    daemon = serve(*options, "--source=callstack")
    workload.seek()
    frames = wait_for_captured(daemon, 1)["paths"][0]["frames"]
    with open("/proc/kallsyms") as kallsyms:
        names = {line.split()[2] for line in kallsyms}
    assert {frame["symbol"] for frame in frames} <= names
    assert re.search("syscall|svc", frames[-1]["symbol"] + frames[1]["symbol"], re.I)
    for route in ("/api/v1/triggers", "/api/v1/status", "/metrics"):
        text = daemon.text(route)
        assert not re.search("ffff[0-9a-f]{12}", text) and f"== {workload.pid}" not in text


def test_status_health_and_window(serve, options):
    daemon = serve(*options)
    status = daemon.json("/api/v1/status")
    assert status["cpus"]["online"] == os.sysconf("SC_NPROCESSORS_ONLN")
    assert status["limits"]["triggers"]["used"] == 1
    assert (status["source"] == "callstack") == (status["reason"] in daemon.log())
    assert "open to the network" not in daemon.log()
    assert daemon.text("/healthz") == "ok\n"
    assert "\nbrbed_healthy 1\n" in daemon.text("/metrics")

    def window():
        return {key: datetime.fromisoformat(value)
                for key, value in daemon.trigger("t", 0)["window"].items()}
    first = window()
    assert abs(datetime.now(timezone.utc) - first["start"]) < timedelta(minutes=1)
    assert wait_until(lambda: window()["end"] > first["end"], "the window to grow")


def test_the_page_is_served_under_a_strict_policy(serve, options):
    daemon = serve(*options)
    folder = Path(__file__).resolve().parents[2] / "daemon" / "page"
    for path, file, kind in [("/?any=thing", "index.html", "text/html; charset=utf-8"),
                             ("/assets/icon.svg", "assets/icon.svg", "image/svg+xml")]:
        with daemon.request(path) as reply:
            assert reply.read() == (folder / file).read_bytes()
        policy = reply.headers["Content-Security-Policy"]
        assert reply.headers["Content-Type"] == kind
        assert "default-src 'none'" in policy and "unsafe" not in policy
    assert daemon.request("/assets/../page.c").status == 404


def test_limit_and_group(serve, workload, options):
    daemon = serve(*options, "--by=offset")
    for offset in (1, 2, 3):
        workload.seek(offset=offset, times=offset)
    assert not wait_for_captured(daemon, 6)["truncated"]
    top = daemon.json("/api/v1/triggers?limit=1")["triggers"][0]
    assert top["truncated"] and [path["group"] for path in top["paths"]] == ["3"]
    rarest = daemon.json("/api/v1/triggers/t?group=1")
    assert {path["group"] for path in rarest["paths"]} == {"1"} and groups_of(rarest) == {"1": 1}
    assert "by offset:" in daemon.text("/api/v1/triggers/t/export?format=text")


def test_series_are_capped_and_the_rest_go_to_other(serve, workload, options):
    daemon = serve(*options, "--by=offset", "--max-series=5", "--source=callstack")
    for offset in range(20):
        workload.seek(offset=offset, times=2)
    wait_for_captured(daemon, 40)
    series = path_series(daemon)
    assert len(series) == 5 and sum(series.values()) == 40
    assert series[OTHER] == 32

    # The last of the five was held back for a frequent path.
    for offset in (100, 101):
        workload.seek(offset=offset, times=50)
    wait_for_captured(daemon, 140)
    series = path_series(daemon)
    assert len(series) == 6 and sum(series.values()) == 140
    assert any('group="100"' in labels or 'group="101"' in labels for labels in series)


def test_hostile_names_stay_text(serve, workload):
    name = 'a"b\\ <é>'
    daemon = serve(SEEK, "--name", name, "--by=comm", "--where", f"pid == {workload.pid}")
    workload.ask(b'name "\\\x1b[31m\xc3\xa9\xe2\x82')
    workload.seek()
    path = "a%22b%5C%20%3C%C3%A9%3E"
    trigger = wait_until(lambda: daemon.trigger(path, 0)["paths"] and daemon.trigger(path, 0), "it")
    assert trigger["name"] == name
    assert groups_of(trigger) == {'"\\\\x1b[31mé\\xe2\\x82': 1}
    assert "\x1b" not in daemon.text(f"/api/v1/triggers/{path}/export")
    check_metrics(daemon.text("/metrics"))


def test_names_that_differ_only_in_bytes_share_one_series(serve, workload, options, tmp_path):
    """Both are spelled \\xff, and a label set that stood twice would break the whole scrape."""
    daemon = serve(*options, "--by=comm", "--source=callstack", *exposing("processes", tmp_path))
    for name, times in ((b"\xff", 2), (b"\\xff", 3), (b"long name cut \xc3\xa9", 1), (b"s", 1)):
        workload.ask(b"name " + name)
        workload.seek(times=times)
    wait_for_captured(daemon, 7)
    series = re.findall(r'^brbed_path_hits_total{.*group="(.+?)",path.* (\d+)$',
                        daemon.text("/metrics"), re.M)
    assert sorted(series) == [(r"\\xff", "5"), (r"long name cut \\xc3", "1"), ("s", "1")]
    check_metrics(daemon.text("/metrics"))
    api = Api(daemon)
    assert {one["comm"] for one in api.get("/api/v1/triggers/t/snapshots")["snapshots"]} == \
        {r"\xff", r"long name cut \xc3", "s"}
    assert {row["group"]: row["count"] for row in api.get("/api/v1/triggers/t/diff")["appeared"]} \
        == {r"\xff": 5, r"long name cut \xc3": 1, "s": 1}


def test_refusals_are_problem_documents(serve, options):
    daemon = serve(*options)
    for path, request, status, detail in [
            ("/nowhere", {}, 404, "no such route"),
            ("/api/v1/triggers/%ff%22", {}, 404, "no trigger is named '\\xff\"'"),
            ("/api/v1/triggers?limit=-1", {}, 400, "limit must be"),
            ("/api/v1/triggers?limit=99999999999999999999", {}, 400, "limit must be"),
            ("/api/v1/triggers?limt=1", {}, 400, "limit group sort"),
            ("/api/v1/triggers/t?sort=size", {}, 400, "sort must be"),
            ("/api/v1/triggers?" + "&".join(["limit=1"] * 17), {}, 400, "more than 16"),
            ("/api/v1/triggers/t/export?format=svg", {}, 400, "format must be"),
            ("/api/v1/triggers?limit=1&limit=2", {}, 400, "limit is given twice"),
            ("/api/v1/triggers?limit=1%00x", {}, 400, "limit must be"),
            ("/api/v1/triggers?window=0", {}, 400, "window must be a time"),
            ("/api/v1/triggers?window=99999999999999999999h", {}, 400, "window must be a time"),
            ("/api/v1/triggers?window=2h", {}, 400, "at most 3600s"),
            ("/api/v1/triggers/t/diff?baseline=-1h", {}, 400, "baseline must be a time"),
            ("/api/v1/triggers/t/snapshots?path=other", {}, 400, "16 hex digits"),
            ("/api/v1/triggers/" + "t" * 1024, {}, 404, "1 to 1023 bytes"),
            ("/metrics%00x", {}, 404, "no such route"),
            ("/metrics?" + "x" * 17000, {}, 431, "16 KiB"),
            ("/metrics", {"headers": {"Cookie": "x" * 17000}}, 431, "16 KiB"),
            ("/metrics", {"method": "GET", "headers": {"Content-Length": "9" * 9}}, 413, "no body"),
            ("/metrics", {"method": "POST", "data": b""}, 405, "GET and HEAD")]:
        with daemon.request(path, **request) as reply:
            assert reply.headers["Content-Type"] == "application/problem+json"
            problem = json.load(reply)
        assert reply.status == problem["status"] == status and detail in problem["detail"]


def test_on_loopback_only_a_local_host_header_is_served(serve, options):
    daemon = serve(*options)
    for status, hosts in {
            200: ["localhost", "LocalHost:8080", "127.0.0.1:1", "127.9.9.9", "[::1]:10642"],
            403: ["example.com", "localhost.example.com", "127.0.0.1.example.com", "10.0.0.1",
                  "[::2]", "127.1x", "x" * 300]}.items():
        for host in hosts:
            for path in ("/", "/metrics", "/api/v1/triggers"):
                assert daemon.request(path, headers={"Host": host}).status == status, host


def test_gzip_is_sent_when_it_is_asked_for(serve, workload, options):
    daemon = serve(*options)
    workload.seek()
    wait_for_captured(daemon, 1)

    def get(path, accepted):
        with daemon.request(path, headers={"Accept-Encoding": accepted}) as reply:
            assert reply.headers["Vary"] == "Accept-Encoding"
            return reply.headers["Content-Encoding"], reply.read()
    for accepted in ("gzip", "br, GZIP;q=0.5, zstd", "identity, *"):
        coding, body = get("/api/v1/openapi.json", accepted)
        assert (coding, gzip.decompress(body)) == ("gzip", get("/api/v1/openapi.json", "")[1])
    for accepted in ("identity", "gzip;q=0", "*, gzip ; q=0.0", "gzipped"):
        coding, body = get("/metrics", accepted)
        assert coding is None and body.startswith(b"# HELP")
    check_metrics(gzip.decompress(get("/metrics", "gzip")[1]).decode())
    assert json.loads(gzip.decompress(get("/api/v1/triggers/t?window=1m", "gzip")[1]))["paths"]
    # A pprof file is gzipped already.
    assert get("/api/v1/triggers/t/export?format=pprof", "gzip")[0] is None


def test_head_and_content_types(serve, options):
    """Prometheus 3 refuses a reply that has no Content-Type."""
    daemon = serve(*options)
    for route in Api(daemon).document["paths"]:
        with daemon.request(route.format(name="t"), method="HEAD") as reply:
            assert reply.status == 200 and reply.headers["Content-Type"] and reply.read() == b""
    with daemon.request("/metrics", method="HEAD") as reply:
        assert reply.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
        assert reply.read() == b""
    with daemon.request("/api/v1/triggers") as reply:
        assert reply.headers["Content-Type"] == "application/json"


def test_unix_socket_replaces_an_abandoned_one_and_is_removed(serve, options, tmp_path):
    path = tmp_path / "s"
    with socket.socket(socket.AF_UNIX) as abandoned:
        abandoned.bind(str(path))
    daemon = serve(*options, listen=("--listen", f"unix:{path}"))
    curl = re.search("try: (.*)", daemon.log())[1]
    assert json.loads(subprocess.check_output(f"{curl} -s --noproxy '*'", shell=True))["triggers"]
    assert daemon.stop() == 0 and not path.exists()


def test_tls_and_token(serve, options, tmp_path):
    config, token = protected(tmp_path, "first\r\n"), tmp_path / "token"
    daemon = serve(*options, "-c", config)
    context = ssl.create_default_context(cafile=tmp_path / "cert")

    def statuses():
        return [daemon.request("/metrics", context, headers=headers).status for headers in
                ({}, {"Authorization": "Bearer first"}, {"Authorization": "Bearer other"})]
    assert daemon.url.startswith("https:") and statuses() == [401, 200, 401]
    assert daemon.request("/", context).status == 200
    token.write_text("other")
    assert daemon.reload() == "reloaded" and statuses() == [401, 401, 200]
    for route in ("/healthz", "/api/v1/openapi.json", "/api/v1/triggers/t/snapshots", "/nowhere"):
        refusal = daemon.request(route, context, headers={"Authorization": "Bearer othe"})
        assert (refusal.status, refusal.headers["WWW-Authenticate"]) == (401, "Bearer")

    token.write_text("two\nlines")
    assert "must hold one line" in daemon.reload()
    token.write_text("third")
    (tmp_path / "key").write_text("no key")
    assert "matching pair" in daemon.reload() and statuses() == [401, 401, 200]

    def handshakes(version):
        return not subprocess.run(
            ["openssl", "s_client", "-connect", daemon.url.removeprefix("https://"), version,
             "-cipher", "DEFAULT@SECLEVEL=0"], input=b"", capture_output=True).returncode
    assert [*map(handshakes, ("-tls1_1", "-tls1_2", "-tls1_3"))] == [False, True, True]


@pytest.mark.parametrize("keys, warns", [
    ((), True), (("tls",), True), (("token",), True),
    (("tls", "token"), False)])
def test_listening_widely_without_protection_is_warned_of(
        privileged, binary, options, tmp_path, keys, warns):
    """In a network namespace of its own, which nothing can reach."""
    config = protected(tmp_path, "secret")
    config.write_text("".join(line for line in config.read_text().splitlines(True)
                              if line.startswith(("[", *keys))))
    daemon = Daemon(["unshare", "--net", binary, "serve", "-c", config, *options,
                     "--listen", "0.0.0.0:0"], tmp_path / "log")
    try:
        daemon.wait_for_start()
    finally:
        daemon.stop()
    assert ("is open to the network" in daemon.log()) == warns


def test_a_busy_port_names_the_cause_and_the_cure(brbed):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = "127.0.0.1:%d" % taken.getsockname()[1]
        result = brbed("serve", "skb:kfree_skb", "--listen", address, status=1)
    assert f"{address}: the address is already in use" in result.stderr
    assert "--listen" in result.stderr
