# SPDX-License-Identifier: GPL-2.0
"""Bare Debian systems to install into. They share this machine's kernel, and run no init."""
import shlex
import shutil

from brbelab import debian
from brbelab.cache import product, run

# The mounts belong to the command's own namespace, and so end with it.
ENTER = """
    folder=$0 layers=$1
    shift
    mount -t overlay overlay -o "lowerdir=$layers,upperdir=$folder/upper,workdir=$folder/work" \
        "$folder/root"
    for shared in dev proc sys; do mount --rbind /$shared "$folder/root/$shared"; done
    exec env -i PATH=/usr/bin:/usr/sbin LC_ALL=C.UTF-8 DEBIAN_FRONTEND=noninteractive \
        chroot "$folder/root" "$@"
"""


def bare_system(release):
    def build(out):
        run("mmdebstrap", "--mode=root", "--variant=apt", release, out / "root", debian.mirror(),
            title=f"Debian {release}")

    return product(f"chroot-{release}", [release], build) / "root"


class Chroot:
    """The read-only layers, topmost first, with what is written kept in folder."""

    def __init__(self, layers, folder):
        self.layers, self.folder, self.written = layers, folder, folder / "upper"
        for name in ("upper/etc", "work", "root"):
            (folder / name).mkdir(parents=True)
        # The cached layers may have been made on another network.
        shutil.copy("/etc/resolv.conf", self.written / "etc")

    def command(self, *words):
        return ["unshare", "--mount", "sh", "-ec", ENTER, self.folder,
                ":".join(map(str, self.layers)), *words]

    def shell(self, script):
        return run(*self.command("sh", "-ec", script), title="in a chroot")

    def install(self, package):
        shutil.copy(package, self.written)
        self.shell(f"apt-get update && apt-get -y --no-install-recommends install "
                   f"{shlex.quote('/' + package.name)}")
