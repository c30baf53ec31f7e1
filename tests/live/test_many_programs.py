# SPDX-License-Identifier: GPL-2.0
"""Memory, on a host that runs a stream of programs which it never runs again."""
import os
import statistics
import subprocess

import pytest
from footprint import memory
from harness import SEEK, wait_until

MIB = 1 << 20
PROGRAMS = int(os.environ.get("BRBED_PROGRAMS", 30_000))
STEPS = 60
TRIGGER = [SEEK, "--name=t", "--where=fd == 4321", "--branches=any,u", "--source=callstack",
           "--rate=0"]


@pytest.fixture(scope="module")
def breeder(compile_program):
    return compile_program("breeder.c", "-fno-omit-frame-pointer",
                           "-Wl,--build-id=0x" + b"breeder-build-id-xyz".hex())


def test_memory_is_flat_and_inside_the_least_limit(serve, breeder, seeks, tmp_path):
    daemon, sizes = serve(*TRIGGER, "--memory-limit=16M"), []
    subprocess.run([seeks], input=b"seek 4321 0 100000\n", stdout=subprocess.DEVNULL, check=True)
    for _ in range(STEPS):
        subprocess.run([breeder, str(PROGRAMS // STEPS), tmp_path / "child"], check=True)
        sizes.append(memory(daemon) / MIB)
    thirds = [statistics.median(sizes[at:at + STEPS // 3]) for at in range(0, STEPS, STEPS // 3)]
    print(f"{PROGRAMS} programs: medians", *map("{:.1f}".format, thirds), f"peak {max(sizes):.1f}")
    assert max(sizes) < 16 and thirds[2] - thirds[1] < 0.5

    def all_counted():
        hits = daemon.json("/api/v1/triggers/t?limit=1")["hits"]
        return hits["captured"] + hits["lost"] == 100_000 + PROGRAMS // STEPS * STEPS
    wait_until(all_counted, "every hit")
    limits = daemon.json("/api/v1/status")["limits"]
    assert [limits[name]["overflowed"] for name in ("object_bytes", "mappings")] == [0, 0]
    assert limits["objects"]["used"] < PROGRAMS / 2
    oldest = daemon.json("/api/v1/triggers/t?limit=1")["paths"][0]
    assert (str(seeks), "main") in {(one["object"], one.get("symbol")) for one in oldest["frames"]}
