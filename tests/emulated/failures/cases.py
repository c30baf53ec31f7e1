# SPDX-License-Identifier: GPL-2.0
"""Real failures of Linux, each with the condition in its source that causes it.

The lines are model-labelled, from the source of the lab's kernel (7.3.8) alone: without running
brbed and without looking at machine code.

A case's true line is the `if`, with all its lines, that guards the statement where the error or
the drop reason first arises, and not a caller that passes it on. Where a value is set beforehand,
it is the `if` that leaves with that value. Of nested conditions, it is the one at which the good
twin goes the other way. A case that departs from this says why.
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

# Written without sight of the ranking, and first run when it was finished.
HELD_OUT = [
    call("chdir_link_loop", "chdir", "-ELOOP",
         "fs/namei.c", 1987, 1987, "nd->total_link_count++ >= MAXSYMLINKS"),
    call("umount_busy", "umount", "-EBUSY",
         "fs/namespace.c", 2010, 2010, "if (!propagate_mount_busy(mnt, 2))"),
    call("getxattr_small_buffer", "getxattr", "-ERANGE",
         "fs/xattr.c", 1348, 1348, "if (size < xattr->size)"),
    call("ftruncate_sealed", "ftruncate", "-EPERM",
         "mm/shmem.c", 1373, 1374, "newsize < oldsize && (info->seals & F_SEAL_SHRINK)"),
    call("fcntl_shrink_full_pipe", "fcntl", "-EBUSY",
         "fs/pipe.c", 1393, 1393, "if (nr_slots < n)"),
    call("mprotect_read_only_file", "mprotect", "-EACCES",
         "mm/mprotect.c", 972, 972, "(newflags & ~(newflags >> 4)) & VM_ACCESS_FLAGS"),
    call("mlock_over_limit", "mlock", "-ENOMEM",
         "mm/mlock.c", 654, 654, "(locked <= lock_limit) || capable(CAP_IPC_LOCK)"),
    call("shmget_larger", "shmget", "-EINVAL",
         "ipc/shm.c", 822, 822, "if (shp->shm_segsz < params->u.size)"),
    call("timer_no_signal", "timer_create", "-EINVAL",
         "kernel/time/posix-timers.c", 511, 511, "if (!new_timer->it_pid)"),
    call("wait_twice", "wait4", "-ECHILD",
         "kernel/exit.c", 1686, 1687, "if ((wo->wo_type < PIDTYPE_MAX) &&"),
    call("setpriority_too_high", "setpriority", "-EACCES",
         "kernel/sys.c", 243, 243, "niceval < task_nice(p) && !can_nice(p, niceval)"),
    call("prlimit_raise_hard", "prlimit64", "-EPERM",
         "kernel/sys.c", 1529, 1530, "if (new_rlim->rlim_max > rlim->rlim_max &&"),
    call("socket_raw_unprivileged", "socket", "-EPERM",
         "net/ipv4/af_inet.c", 321, 322, "if (sock->type == SOCK_RAW && !kern &&"),
    call("accept_not_listening", "accept4", "-EINVAL",
         "net/ipv4/inet_connection_sock.c", 674, 674, "if (sk->sk_state != TCP_LISTEN)"),
    call("sendmsg_closed_descriptor", "sendmsg", "-EBADF",
         "net/core/scm.c", 115, 115, "if (fd < 0 || !(file = fget_raw(fd)))"),
    drop("udp_bad_checksum", "UDP_CSUM",
         "net/ipv4/udp.c", 2671, 2671, "if (udp4_csum_init(skb, uh))"),
    drop("ip_truncated", "PKT_TOO_SMALL",
         "net/ipv4/ip_input.c", 564, 564, "if (skb->len < len)"),
    drop("ip_martian_source", "IP_INVALID_SOURCE",
         "net/ipv4/route.c", 2353, 2353, "if (ipv4_is_zeronet(saddr))"),
    drop("unknown_ethertype", "UNHANDLED_PROTO",
         "net/core/dev.c", 6310, 6310, "if (pt_prev)"),
    drop("tcp_closed_port", "NO_SOCKET",
         "net/ipv4/tcp_ipv4.c", 2123, 2123, "if (!sk)"),
]

# The rank of the true line with 64 records and the vmlinux, where it is not 1. None is no row at
# all. A rank that gets better fails too, so that the gain is pinned here.
NOT_FIRST = {
    # A condition nested in the true one comes first.
    "flock_held": 2, "kill_other_user": 2, "unknown_ethertype": 2,
    # Cleaning up, or sending the ICMP error or the reset, takes more than the buffer.
    "rmdir_not_empty": None, "connect_stale_socket": None, "socket_raw_unprivileged": None,
    "udp_closed_port": None, "tcp_closed_port": None,
    # The compiler left no branch on that line.
    "shmget_larger": None, "epoll_add_twice": None,
}

# The same from the records alone.
NOT_FIRST_WITHOUT_CODE = {
    "bind_port_in_use": 2, "msgrcv_small_buffer": 2, "getxattr_small_buffer": 2,
    "fcntl_shrink_full_pipe": 2, "timer_no_signal": 2, "wait_twice": 2, "accept_not_listening": 2,
    "udp_bad_checksum": 2, "unknown_ethertype": 2, "setsockopt_no_algorithm": 3,
    "mlock_over_limit": 3, "setpriority_too_high": 3, "sendto_too_long": 6,
    "sendmsg_closed_descriptor": 6, "udp_buffer_full": 7, "ip_martian_source": 8,
    "rmdir_not_empty": None, "stat_through_file": None, "rename_across_mounts": None,
    "connect_stale_socket": None, "epoll_add_twice": None, "affinity_absent_cpu": None,
    "setresuid_regain_root": None, "udp_closed_port": None, "udp_filtered": None,
    "chdir_link_loop": None, "umount_busy": None, "mprotect_read_only_file": None,
    "shmget_larger": None, "socket_raw_unprivileged": None, "ip_truncated": None,
    "tcp_closed_port": None,
}
