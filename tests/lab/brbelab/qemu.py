# SPDX-License-Identifier: GPL-2.0
"""Builds Debian's QEMU with the BRBE model."""
import shutil
from pathlib import Path

from . import debian
from .cache import CACHE, JOBS, LAB, digest, overlay, product, run, scratch

BINARY = "qemu-system-aarch64"
MODEL = LAB / "qemu"
WORK = CACHE / "qemu"

CONFIGURE = [
    "--python=/usr/bin/python3", "--target-list=aarch64-softmmu", "--without-default-features",
    "--without-default-devices", "--with-devices-aarch64=lab", "--enable-tcg", "--enable-slirp",
    "--enable-fdt=system", "--disable-download", "--disable-docs", "--disable-install-blobs",
    "--disable-debug-info", "--disable-qom-cast-debug",
]


def _fetch() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    if not (WORK / "tools").exists():
        # Debian 12's meson is too old for this QEMU. Both packages are pure Python.
        with scratch() as folder:
            debian.unpack(debian.TRIXIE, ["meson", "python3-pycotap"], folder / "tools")
            (folder / "tools").rename(WORK / "tools")
    if not (WORK / "src").exists():
        debian.unpack_source(debian.TRIXIE, "qemu", WORK / "src")


def _model_files() -> dict[str, Path]:
    files = {f"target/arm/tcg/{path.name}": path for path in sorted(MODEL.glob("*.[ch]"))}
    return {**files, "configs/devices/aarch64-softmmu/lab.mak": MODEL / "devices.mak"}


def _build(out: Path) -> None:
    _fetch()
    overlay(WORK / "src", _model_files(), [MODEL / "hooks.patch"])
    env = {"PYTHONPATH": str(WORK / "tools/usr/lib/python3/dist-packages")}
    build = WORK / f"build-{digest(CONFIGURE)}"
    if not (build / "config.status").exists():
        build.mkdir(exist_ok=True)
        run(WORK / "src/configure", *CONFIGURE, cwd=build, env=env, title="configuring QEMU")
    run("ninja", JOBS, BINARY, cwd=build, env=env, title="QEMU (about 4 minutes)")
    shutil.copy(build / BINARY, out)


def binary() -> Path:
    inputs = [*CONFIGURE, MODEL / "hooks.patch", *_model_files().values()]
    return product("qemu", inputs, _build) / BINARY
