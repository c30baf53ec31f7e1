# SPDX-License-Identifier: GPL-2.0
"""Real failures of Linux, each with the condition in its source that causes it.

The lines are model-labelled, from the source of the lab's kernel (7.3.8) alone: without running
brbed and without looking at machine code.

A case's true line is the `if`, with all its lines, that guards the statement where the error or
the drop reason first arises, and not a caller that passes it on. Where a value is set beforehand,
it is the `if` that leaves with that value. Of nested conditions, it is the one at which the good
twin goes the other way. Two cases that span two conditions say why.
"""
from dataclasses import dataclass
from pathlib import Path

import lab


@dataclass(frozen=True)
class Case:
    name: str  # `failures NAME ROUNDS` provokes it
    trigger: str
    by: str
    group: str
    file: str  # relative to the kernel's tree
    first: int
    last: int
    text: str  # stands in line `first`


def build() -> Path:
    """The guest's program, `failures`."""
    return lab.cross_compile("failures", sorted(Path(__file__).parent.glob("*.c")))


def call(name: str, syscall: str, group: str, file: str, first: int, last: int, text: str) -> Case:
    return Case(name, f"fexit:__arm64_sys_{syscall}", "ret", group, file, first, last, text)


def drop(name: str, reason: str, file: str, first: int, last: int, text: str) -> Case:
    return Case(name, "skb:kfree_skb", "reason", reason, file, first, last, text)


# The ranking may be developed against these.
TUNING = [
    call("open_exclusive", "openat", "-EEXIST",
         "fs/namei.c", 4812, 4812, "(open_flag & O_EXCL) && !(file->f_mode & FMODE_CREATED)"),
    call("rmdir_not_empty", "unlinkat", "-ENOTEMPTY",
         "fs/ext4/namei.c", 3173, 3173, "if (!ext4_empty_dir(inode))"),
    call("stat_through_file", "newfstatat", "-ENOTDIR",
         "fs/namei.c", 2672, 2672, "!d_can_lookup(nd->path.dentry)"),
    call("rename_across_mounts", "renameat", "-EXDEV",
         "fs/namei.c", 6283, 6283, "if (old_path.mnt != new_path.mnt)"),
    call("read_write_only", "read", "-EBADF",
         "fs/read_write.c", 560, 560, "if (!(file->f_mode & FMODE_READ))"),
    call("write_broken_pipe", "write", "-EPIPE",
         "fs/pipe.c", 536, 536, "if (!pipe->readers)"),
    call("flock_held", "flock", "-EAGAIN",
         "fs/locks.c", 1178, 1178, "if (!flock_locks_conflict("),
    call("mmap_read_only_file", "mmap", "-EACCES",
         "mm/mmap.c", 458, 458, "if (!(file->f_mode & FMODE_WRITE))"),
    call("mremap_no_room", "mremap", "-ENOMEM",
         "mm/mremap.c", 1665, 1665, "if (!(vrm->flags & MREMAP_MAYMOVE))"),
    call("bind_port_in_use", "bind", "-EADDRINUSE",
         "net/ipv4/inet_connection_sock.c", 581, 581, "if (inet_csk_bind_conflict("),
    call("connect_stale_socket", "connect", "-ECONNREFUSED",
         "net/unix/af_unix.c", 1236, 1236, "if (!sk)"),
    call("sendto_too_long", "sendto", "-EMSGSIZE",
         "net/ipv4/ip_output.c", 997, 997, "cork->length + length > maxnonfragsize"),
    call("setsockopt_no_algorithm", "setsockopt", "-ENOENT",
         "net/ipv4/tcp_cong.c", 434, 434, "if (!ca)"),
    call("msgrcv_small_buffer", "msgrcv", "-E2BIG",
         "ipc/msg.c", 1150, 1150, "(bufsz < msg->m_ts) && !(msgflg & MSG_NOERROR)"),
    call("timerfd_no_carry", "timerfd_settime", "-EINVAL",
         "fs/timerfd.c", 480, 481, "if ((flags & ~TFD_SETTIME_FLAGS) ||"),
    call("epoll_add_twice", "epoll_ctl", "-EEXIST",
         "fs/eventpoll.c", 2708, 2708, "if (!epi)"),
    call("kill_other_user", "kill", "-EPERM",
         "kernel/signal.c", 822, 823, "if (!same_thread_group(current, t) &&"),
    call("affinity_absent_cpu", "sched_setaffinity", "-EINVAL",
         "kernel/sched/core.c", 3195, 3195, "if (dest_cpu >= nr_cpu_ids)"),
    call("setresuid_regain_root", "setresuid", "-EPERM",
         "kernel/sys.c", 745, 746, "if ((ruid_new || euid_new || suid_new) &&"),
    drop("udp_closed_port", "NO_SOCKET",
         "net/ipv4/udp.c", 2696, 2696, "if (sk)"),
    # Full means both over the limit and, in a nested `if`, not empty. The caller only renames
    # this -ENOMEM.
    drop("udp_buffer_full", "SOCKET_RCVBUFF",
         "net/ipv4/udp.c", 1701, 1706, "if (rmem + size > rcvbuf)"),
    # The filter's verdict becomes an error on one line, and that a reason on the next.
    drop("udp_filtered", "SOCKET_FILTER",
         "net/core/filter.c", 170, 171, "err = pkt_len ?"),
    drop("ip_bad_checksum", "IP_CSUM",
         "net/ipv4/ip_input.c", 560, 560, "ip_fast_csum((u8 *)iph, iph->ihl)"),
    drop("ip_other_host", "OTHERHOST",
         "net/ipv4/ip_input.c", 514, 514, "if (skb->pkt_type == PACKET_OTHERHOST)"),
]
