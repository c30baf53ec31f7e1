# SPDX-License-Identifier: GPL-2.0
"""How fast branches go through the stages: from a recording, and from the ring."""
import itertools
import json
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

import perfdata
from figures import heading, ratios, show, take_turns
from running import BRBED, PROGRAMS, Cost, cost_of, scratch, show_costs

SYSTEM_WIDE = perfdata.PUBLIC / "perf.data.branch-3.8"
SNAPSHOTS, BRANCHES = 1916, 30394  # as perf counts them: totals.tsv, beside it
RING_INPUTS = {"perf-kernel.data": "64 deep as recorded",
               SYSTEM_WIDE.name: "system-wide, four stacks joined into one"}
RING_RATE, RING_SECONDS = 500_000, 2
SAMPLE = 9
TIME = slice(24, 32)  # in its samples: after the header, the ip and the ids


def later_copies(samples: list[bytes], count: int) -> Iterator[bytes]:
    """Each follows the last in time. Equal times would make perf's sorting quadratic."""
    times = [int.from_bytes(sample[TIME], "little") for sample in samples]
    length = max(times) - min(times) + 1
    for copy in range(1, count + 1):
        yield b"".join(sample[:TIME.start] + perfdata.words(time + copy * length) +
                       sample[TIME.stop:] for sample, time in zip(samples, times))


def repeat_samples(path: Path, times: int) -> None:
    """Writes SYSTEM_WIDE with all its samples appended again and again, and nothing else new."""
    data = SYSTEM_WIDE.read_bytes()
    at, size = perfdata.data_section(data)
    samples = [record for kind, record in perfdata.split_records(data) if kind == SAMPLE]
    added = sum(map(len, samples)) * (times - 1)
    head, features = bytearray(data[:at + size]), bytearray(data[at + size:])
    struct.pack_into("<Q", head, 48, size + added)
    for entry in range(int.from_bytes(data[72:104], "little").bit_count()):
        (offset,) = struct.unpack_from("<Q", features, 16 * entry)
        struct.pack_into("<Q", features, 16 * entry, offset + added)
    with path.open("wb") as file:
        file.writelines(itertools.chain([head], later_copies(samples, times - 1), [features]))


def brbed_report(path: Path, snapshots: int) -> Cost:
    cost = cost_of([BRBED, "report", path])
    assert f": {snapshots} snapshots" in cost.output, cost.output
    return cost


def report(rounds: int) -> None:
    times = 300
    with scratch() as folder:
        path = Path(folder, "perf.data")
        repeat_samples(path, times)
        heading(f"A report on {times * BRANCHES:,} branches, {path.stat().st_size / 1e6:.0f} MB")
        costs = take_turns(rounds, {
            "brbed": lambda: brbed_report(path, times * SNAPSHOTS),
            "perf": lambda: cost_of(["perf", "report", "--stdio", "-i", path, "-b", "--sort",
                                     "symbol_from,symbol_to"])})
    seconds, mib = show_costs(costs)
    show("time, perf / brbed", ratios(seconds["perf"], seconds["brbed"]), at_least=15)
    show("memory, brbed / perf", ratios(mib["brbed"], mib["perf"]), at_most=0.25)


def consume(consumer: str, name: str) -> dict[str, float]:
    counts: dict[str, float] = json.loads(subprocess.check_output(
        [PROGRAMS / "ring", consumer, perfdata.PUBLIC / name, str(RING_RATE), str(RING_SECONDS)]))
    assert counts["read"] + counts["lost"] == counts["offered"], counts
    return counts


def ring_of(name: str, rounds: int) -> None:
    runs = take_turns(rounds, {"brbed": lambda: consume("tables", name),
                               "floor": lambda: consume("floor", name)})
    rates = {consumer: [run["read"] / run["cpu_seconds"] for run in counts]
             for consumer, counts in runs.items()}
    heading(f"Ring to tables: {runs['brbed'][0]['stock']} snapshots of {name}, "
            f"{RING_INPUTS[name]}")
    show("snapshots in a second of one core", rates["brbed"], at_least=RING_RATE)
    show("the same, only reading the ring", rates["floor"])
    show("time, brbed / only reading", ratios(rates["floor"], rates["brbed"]))
    show(f"lost, of {RING_RATE:,} a second for {RING_SECONDS} s",
         [run["lost"] for run in runs["brbed"]], at_most=0)
    show("the same, only reading the ring", [run["lost"] for run in runs["floor"]])


def ring(rounds: int) -> None:
    for name in RING_INPUTS:
        ring_of(name, rounds)
