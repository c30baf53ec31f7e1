# SPDX-License-Identifier: GPL-2.0
"""Runs each libFuzzer target as one test. fuzz.mk builds them, and sets the environment."""
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
NAMES = sorted(source.stem.removeprefix("fuzz_") for source in HERE.glob("fuzz_*.c"))


def sow(name, corpus):
    """The fuzzer adds to its corpus, so it gets a copy of the seeds."""
    if (folder := HERE / "seeds" / name).exists():
        shutil.copytree(folder, corpus, dirs_exist_ok=True)
    if (lines := HERE / "seeds" / f"{name}.txt").exists():
        for number, line in enumerate(lines.read_bytes().splitlines()):
            (corpus / f"line-{number}").write_bytes(line)
    if (script := HERE / f"seed_{name}.py").exists():
        subprocess.run([sys.executable, script, corpus], check=True)
    assert any(corpus.iterdir()), f"fuzz_{name}.c has no seeds in {folder}"


@pytest.mark.parametrize("name", NAMES)
def test_fuzz(name, tmp_path):
    fuzzer = Path(os.environ["BRBED_BUILD"]) / "fuzz" / f"fuzz_{name}"
    sow(name, tmp_path)
    # Addresses count towards coverage, so random ones would make a seeded run vary.
    subprocess.run(["setarch", "-R", fuzzer, "-verbosity=0", "-print_final_stats=1", "-timeout=20",
                    f"-artifact_prefix={fuzzer}-", *os.environ["FUZZ_FLAGS"].split(), tmp_path],
                   check=True)
