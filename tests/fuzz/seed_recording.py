# SPDX-License-Identifier: GPL-2.0
"""Usage: seed_recording.py FOLDER

Fills FOLDER with small recordings that between them reach every part of the reader.
"""
import shutil
import struct
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/live"))
import perfdata as pd  # noqa: E402

TEXT = 0xffffffff81000000


def records_of(event):
    branches = [(0x1010, 0x1020, pd.flags(kind=1)), (TEXT + 8, 0x1000), (0, 0), (0x9000, 0)]
    return [
        event.kernel_mmap("[kernel.kallsyms]_text", TEXT, 4096, TEXT),
        event.kernel_mmap("/a-b.ko", TEXT + 8192, 4096), event.mmap("//anon", 0x8000, 16),
        event.other(17, struct.pack("<QIHH", TEXT + 4096, 64, 1, 0) + pd.padded("bpf_prog_1"), 1),
        event.mmap2("/program", 0x1000, 4096, b"1234"), event.fork(2, 2, 5), event.execve(2, 6),
        event.sample(branches, 9), pd.ROUND, event.sample(branches, 8), event.exit(2, 2, 10),
        event.other(2, pd.words(event.id, 3), 11), event.other(13, pd.words(3), 0), pd.ROUND]


def seeds():
    plain = pd.Event()
    full = pd.Event("full", (pd.IDENTIFIER << 1) - 1, 31, pd.ANY | pd.HW_INDEX, id=8)
    other = pd.Event("other", pd.IP | pd.IDENTIFIER, id=9)
    build_id = pd.build_id_record("/program", b"12345678", pd.USER)
    yield pd.file_mode([plain], records_of(plain), 80,
                       {2: build_id, 7: bytes(8), 29: pd.words(1, 5, 3)})
    yield pd.file_mode([full, other], records_of(full) + [other.sample([])])
    yield pd.file_mode([plain], pd.compressed(records_of(plain), 100))
    yield pd.pipe_mode([plain], pd.compressed(records_of(plain), 100, aligned=True))
    yield pd.pipe_mode([full, other], [
        build_id, pd.record(66, pd.words(8)), bytes(8), pd.record(71, pd.words(8)), bytes(8),
        pd.record(78, pd.words(2, 8) + b"odd\0"), *records_of(full)])


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (folder / f"seed-{number}").write_bytes(seed)
    for example in ROOT.glob("examples/*.data"):
        shutil.copy(example, folder)


if __name__ == "__main__":
    main()
