# SPDX-License-Identifier: GPL-2.0
"""What a daemon holds, over all its processes, as /proc shows it."""
import contextlib
import os
import re
from collections import Counter
from pathlib import Path

PARSER = "brbed-symbols"


def read(pid, name):
    """A parser can leave at any moment."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def family(daemon):
    """The name of each process by its pid: the monitor, its worker, and their parsers."""
    listed = children_by_parent()
    pids = [daemon.process.pid]
    for pid in pids:
        pids += listed.get(pid, [])
    return {pid: read(pid, "comm").strip() for pid in pids}


def children_by_parent():
    children = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        if fields := read(pid, "stat").rpartition(")")[2].split():
            children.setdefault(int(fields[1]), []).append(pid)
    return children


def own_processes(daemon):
    return [pid for pid, name in family(daemon).items() if name not in (PARSER, "")]


def links(pid):
    found = {}
    for fd in os.listdir(f"/proc/{pid}/fd"):
        with contextlib.suppress(FileNotFoundError):
            found[fd] = os.readlink(f"/proc/{pid}/fd/{fd}")
    return found


def heap_bytes(pid):
    return 1024 * sum(map(int, re.findall(r"^RssAnon:\s+(\d+)", read(pid, "status"), re.M)))


def bpf_bytes(pid):
    """The kernel's memory for the maps, the ring among them, and for the programs."""
    infos = (read(pid, f"fdinfo/{fd}") for fd, link in links(pid).items() if "bpf" in link)
    return sum(int(size) for info in infos for size in re.findall(r"memlock:\s+(\d+)", info))


def copied_bytes(pid):
    """Of the programs that it has copied into memory."""
    total = 0
    for fd, link in links(pid).items():
        with contextlib.suppress(FileNotFoundError):
            total += os.stat(f"/proc/{pid}/fd/{fd}").st_blocks * 512 if "memfd:" in link else 0
    return total


def memory(daemon):
    """Bytes that the kernel cannot reclaim, without the parsers, which have their own limit."""
    return sum(heap_bytes(pid) + copied_bytes(pid) for pid in own_processes(daemon)) \
        + bpf_bytes(daemon.process.pid)


def is_elf(path):
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"
    return False


def descriptors(daemon):
    """How many there are of each kind. Those of ELF files and of their parsers come and go."""
    kinds = Counter()
    for pid, name in family(daemon).items():
        if name == PARSER:
            kinds["socket:[]"] -= 1
            continue
        for fd, link in links(pid).items() if name else ():
            path = f"/proc/{pid}/fd/{fd}"
            is_program = not link.startswith("/proc") and os.path.isfile(path) and is_elf(path)
            kinds["ELF" if is_program else re.sub(r"\d", "", link)] += 1
    return kinds


def lasting_descriptors(daemon):
    return {kind: count for kind, count in descriptors(daemon).items() if kind != "ELF"}
