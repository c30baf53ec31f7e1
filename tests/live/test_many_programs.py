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
OLD_HITS = 100_000
TRIGGER = [SEEK, "--name=t", "--where=fd == 4321", "--branches=any,u", "--source=callstack",
           "--rate=0"]

pytestmark = pytest.mark.lane("processes")


@pytest.fixture(scope="module")
def breeder(compile_program):
    return compile_program("breeder.c", "-fno-omit-frame-pointer",
                           "-Wl,--build-id=0x" + b"breeder-build-id-xyz".hex())


@pytest.fixture
def daemon(serve, seeks):
    """Its most frequent path is in a program that has ended."""
    daemon = serve(*TRIGGER, "--memory-limit=16M")
    subprocess.run([seeks], input=b"seek 4321 0 %d\n" % OLD_HITS, stdout=subprocess.DEVNULL,
                   check=True)
    return daemon


def wait_for_hits(daemon, programs):
    def all_counted():
        hits = daemon.json("/api/v1/triggers/t?limit=1")["hits"]
        return hits["captured"] + hits["lost"] == OLD_HITS + programs
    wait_until(all_counted, "every hit")


def limits_of(daemon):
    return daemon.json("/api/v1/status")["limits"]


def assert_nothing_needed_was_dropped(daemon, seeks):
    limits = limits_of(daemon)
    assert [limits[name]["overflowed"] for name in ("object_bytes", "mappings")] == [0, 0]
    oldest = daemon.json("/api/v1/triggers/t?limit=1")["paths"][0]
    assert (str(seeks), "main") in {(one["object"], one.get("symbol")) for one in oldest["frames"]}


def test_programs_that_are_gone_are_forgotten(daemon, breeder, seeks, tmp_path):
    programs, step = 3000, 100
    before = limits_of(daemon)["objects"]["used"]
    for done in range(step, programs + 1, step):
        subprocess.run([breeder, str(step), tmp_path / "child"], check=True)
        # At this pace, no other test's daemon loses track of its own processes.
        wait_for_hits(daemon, done)
        assert memory(daemon) < 16 * MIB
    wait_until(lambda: limits_of(daemon)["objects"]["used"] - before < programs / 2,
               "most of them to be forgotten", 60)
    assert_nothing_needed_was_dropped(daemon, seeks)


@pytest.mark.release
def test_memory_is_flat_and_inside_the_least_limit(daemon, breeder, seeks, tmp_path):
    sizes = []
    for _ in range(STEPS):
        subprocess.run([breeder, str(PROGRAMS // STEPS), tmp_path / "child"], check=True)
        sizes.append(memory(daemon) / MIB)
    thirds = [statistics.median(sizes[at:at + STEPS // 3]) for at in range(0, STEPS, STEPS // 3)]
    print(f"{PROGRAMS} programs: medians", *map("{:.1f}".format, thirds), f"peak {max(sizes):.1f}")
    assert max(sizes) < 16 and thirds[2] - thirds[1] < 0.5
    wait_for_hits(daemon, PROGRAMS // STEPS * STEPS)
    assert limits_of(daemon)["objects"]["used"] < PROGRAMS / 2
    assert_nothing_needed_was_dropped(daemon, seeks)
