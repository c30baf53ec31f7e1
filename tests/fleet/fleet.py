# SPDX-License-Identifier: GPL-2.0
"""Lab guests that serve while a test looks on, and a Prometheus that scrapes them."""
import json
import re
import shutil
import socket
import ssl
import subprocess
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

import lab
from harness import wait_until
from product import WORKLOADS

HERE = Path(__file__).resolve().parent
MONITORING = HERE.parents[1] / "monitoring"
TOKEN = "fleet-test-token"
# The first run builds brbed for the guest.
BOOT_SECONDS = 1200


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def get_json(url, context=None, headers=()):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                         urllib.request.HTTPSHandler(context=context))
    with opener.open(urllib.request.Request(url, headers=dict(headers)), timeout=60) as reply:
        return json.load(reply)


def make_credentials(folder):
    (folder / "token").write_text(TOKEN + "\n")
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=brbed", "-addext",
                    "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem"],
                   cwd=folder, check=True, capture_output=True)


class Server:
    def __init__(self, command, log):
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(command, stdout=output, stderr=output,
                                            stdin=subprocess.DEVNULL)

    def wait_for_log(self, pattern, seconds):
        def found():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(pattern, self.log.read_text())
        return wait_until(found, f"{pattern} in {self.log}", seconds)

    def close(self):
        self.process.terminate()
        self.process.wait(timeout=60)


class Guest(Server):
    """guest.sh, with the credentials in the folder."""

    def __init__(self, folder, closed, *options):
        port = free_port()
        self.closed, self.instance = closed, f"127.0.0.1:{port}"
        self.url = f"https://{self.instance}"
        self.context = ssl.create_default_context(cafile=folder / "cert.pem")
        files = [lab.cross_compile("drops", [WORKLOADS / "drops.c"], "-O1"),
                 lab.cross_compile("seeks", [HERE.parent / "live/programs/seeks.c"]),
                 HERE / "guest.sh", *(folder / name for name in ("cert.pem", "key.pem", "token"))]
        super().__init__([lab.LAB / "run", *options, "--timeout=3000", f"--forward={port}:10642",
                          *(f"--copy={file}" for file in files), "--", "sh", "guest.sh",
                          str(closed)], folder / f"guest-{port}.log")

    def kernel_address(self):
        """Waits until the guest is ready."""
        return self.wait_for_log(r"ready: (\w+) ", BOOT_SECONDS)[1]

    def wait_until_idle(self):
        """
        Until it has reported the hits of guest.sh. The daemon gives a connection 10 s to ask, which
        a browser's many handshakes can miss while the emulated CPUs have that work to do.
        """
        def has_reported():
            trigger = self.json("/api/v1/triggers/seek_errors?limit=1")
            return (sum(trigger["hits"].values()) - trigger["hits"]["filtered"] >= 1000 and
                    {"-EBADF", "-ESPIPE"} <= {row["group"] for row in trigger["contrast"]})
        self.kernel_address()
        wait_until(has_reported, "the contrast", 300)

    def json(self, path):
        return get_json(self.url + path, self.context, {"Authorization": f"Bearer {TOKEN}"})


class Prometheus(Server):
    """With the shipped configuration and rules, at a quicker pace."""

    def __init__(self, credentials, folder, guests):
        config = (MONITORING / "prometheus.yml").read_text()
        (folder / "prometheus.yml").write_text(config.replace("interval: 30s", "interval: 3s"))
        (folder / "brbed-hosts.json").write_text(
            json.dumps([{"targets": [guest.instance for guest in guests]}]))
        shutil.copy(MONITORING / "alerts.yml", folder)
        shutil.copy(credentials / "cert.pem", folder / "brbed-ca.pem")
        shutil.copy(credentials / "token", folder / "brbed-token")
        super().__init__(["prometheus", f"--config.file={folder}/prometheus.yml",
                          f"--storage.tsdb.path={folder}/data", "--web.listen-address=127.0.0.1:0"],
                         folder / "log")

    def api(self, route, **parameters):
        self.wait_for_log("Server is ready", 120)
        address = self.wait_for_log(r'msg="Listening on" address=(\S+)', 120)[1]
        reply = get_json(f"http://{address}/api/v1/{route}?{urlencode(parameters)}")
        assert reply["status"] == "success" and "warnings" not in reply, reply
        return reply["data"]

    def query(self, expression, *labels):
        """The values, by those of their labels."""
        return {tuple(row["metric"].get(label) for label in labels): float(row["value"][1])
                for row in self.api("query", query=expression)["result"]}
