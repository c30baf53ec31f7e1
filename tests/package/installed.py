# SPDX-License-Identifier: GPL-2.0
"""What the tests of each way to install share."""
import json
import os
import subprocess
from pathlib import Path

from harness import SEEK, Daemon, groups_of, wait_until

CHECKOUT = Path(__file__).resolve().parents[2]
# What a user is promised below PREFIX, but for the units, which Debian 12 keeps elsewhere.
FILES = {
    "bin/brbed", "bin/brbed-attach", "include/brbed.bpf.h", "lib/brbed/bpf/edges.bpf.o",
    "lib/brbed/bpf/snapshots.bpf.o", "share/bash-completion/completions/brbed",
    "share/bash-completion/completions/brbed-attach", "share/doc/brbed/README.md",
    "share/doc/brbed/docs/configuration.md", "share/doc/brbed/examples/udp-drops.data",
    "share/doc/brbed/examples/no-sys-admin.conf"}
MAN_PAGES = {"share/man/man1/brbed.1", "share/man/man1/brbed-attach.1",
             "share/man/man5/brbed.conf.5"}
LINTIAN = "lintian --allow-root --fail-on=error,warning"


def run(*command, status=0, **options):
    """Returns stdout and stderr. The command inherits nothing from the make that runs the tests."""
    options.setdefault("env", {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"})
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          check=False, **options)
    assert done.returncode == status, done.stdout[-6000:]
    return done.stdout


def make(tree, *arguments, **options):
    return run("make", "-C", tree, f"-j{len(os.sched_getaffinity(0))}", *arguments, **options)


def files_below(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}


def check_report(brbed, prefix):
    """examples/README.md says how the recording was made."""
    example = f"{prefix}/share/doc/brbed/examples/udp-drops.data"
    report = subprocess.check_output([*brbed, "report", "--format=json", example], cwd="/")
    trigger, = json.loads(report)["triggers"]
    assert groups_of(trigger) == {"NO_SOCKET": 20, "SOCKET_RCVBUFF": 10}


def check_daemon(brbed, configuration, workload, log):
    """It must find that configuration by itself, count exactly, name the paths and serve a page."""
    configuration.write_text(f"[server]\nlisten = 127.0.0.1:0\n[trigger seeks]\non = {SEEK}\n"
                             f"where = pid == {workload.pid}\nby = fd\nrate = 0\n")
    daemon = Daemon([*brbed, "serve"], log)

    def counted():
        trigger = daemon.json("/api/v1/triggers/seeks")
        return trigger["hits"]["captured"] >= 37 and trigger

    try:
        daemon.wait_for_start()
        workload.seek(fd=901, times=30)
        workload.seek(fd=902, times=7)
        trigger = wait_until(counted, "the hits")
        assert groups_of(trigger) == {"901": 30, "902": 7}
        assert "syscall" in json.dumps(trigger["paths"]).lower()
        assert 'brbed_hits_total{trigger="seeks",outcome="captured"} 37' in daemon.text("/metrics")
        assert "<title>" in daemon.text("/")
    finally:
        status = daemon.stop()
    assert status == 0, daemon.log()
