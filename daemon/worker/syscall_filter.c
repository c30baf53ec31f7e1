// SPDX-License-Identifier: GPL-2.0
/*
 * The system calls that the worker may make. It can read files and answer the connections that come
 * to it. It cannot write or make a file, open a connection, trace a process or make a namespace.
 * The parser of ELF files starts under this filter too, before it adds its own.
 */
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/fs.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/socket.h>

#include "base/allow_list.h"
#include "worker/worker.h"

#define WRITING_FLAGS (O_ACCMODE | O_CREAT | O_TRUNC)
#define NAMESPACE_FLAGS                                                                            \
	(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | \
	 CLONE_NEWCGROUP)

/* A call that this architecture lacks is skipped. */
static const char always[] =
	/* memory */
	"brk madvise memfd_create mmap mprotect mremap munmap "
	/* descriptors */
	"close close_range dup dup2 dup3 fcntl lseek pipe2 pread64 read readv write writev "
	/* looking at files */
	"access faccessat faccessat2 fstat fstatfs getcwd getdents64 lstat newfstatat readlink "
	"readlinkat stat statfs statx "
	/* sockets that it was given */
	"accept4 getpeername getsockname getsockopt recvfrom recvmsg setsockopt shutdown "
	/* waiting */
	"clock_nanosleep epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd2 futex nanosleep poll "
	"ppoll restart_syscall sched_yield timerfd_create timerfd_settime wait4 "
	/* signals */
	"kill rt_sigaction rt_sigprocmask rt_sigreturn rt_sigtimedwait sigaltstack tgkill "
	/* facts */
	"clock_getres clock_gettime getcpu getegid geteuid getgid getpid getppid getrandom getrusage "
	"gettid gettimeofday getuid sched_getaffinity sysinfo time uname "
	/* threads, and the parser's start */
	"arch_prctl capget capset execve exit exit_group prctl rseq seccomp set_robust_list "
	"set_tid_address setsid vfork";

static const struct allow_rule sometimes[] = {
	/* libbpf asks for the size of the ring. */
	{ SCMP_SYS(bpf), 0, ALL_BITS, BPF_OBJ_GET_INFO_BY_FD },
	{ SCMP_SYS(clone), 0, NAMESPACE_FLAGS, 0 },
	{ SCMP_SYS(ioctl), 1, ALL_BITS, FS_IOC_GETVERSION },
	{ SCMP_SYS(ioctl), 1, ALL_BITS, PERF_EVENT_IOC_SET_OUTPUT },
	{ SCMP_SYS(openat), 2, WRITING_FLAGS, 0 },
	{ SCMP_SYS(prlimit64), 0, ALL_BITS, 0 },
	/* With this flag, sending on the listening socket would make a connection of it. */
	{ SCMP_SYS(sendmsg), 2, MSG_FASTOPEN, 0 },
	{ SCMP_SYS(sendto), 3, MSG_FASTOPEN, 0 },
	/* A pair of datagram sockets could send to any address. */
	{ SCMP_SYS(socketpair), 1, 0xf, SOCK_SEQPACKET },
	{ SCMP_SYS(socketpair), 1, 0xf, SOCK_STREAM },
};

/* The rest fail as they would on an older kernel, so that glibc falls back, as from clone3(). */
int syscall_filter_load(void)
{
	char names[sizeof(always)], *rest = memcpy(names, always, sizeof(names));
	struct allow_rule rules[ALLOW_LIST_MAX_RULES] = {};
	size_t count = ARRAY_SIZE(sometimes);

	memcpy(rules, sometimes, sizeof(sometimes));
	while (rest && count < ARRAY_SIZE(rules))
		rules[count++].call = seccomp_syscall_resolve_name(strsep(&rest, " "));
	return rest ? -E2BIG : allow_list_enforce(rules, count, ENOSYS);
}
