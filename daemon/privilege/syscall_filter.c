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
#include <seccomp.h>
#include <sys/socket.h>

#include "base/base.h"
#include "privilege/syscall_filter.h"

#define WRITING_FLAGS (O_ACCMODE | O_CREAT | O_TRUNC)
#define NAMESPACE_FLAGS                                                                            \
	(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | \
	 CLONE_NEWCGROUP)

DEFINE_CLEANUP(scmp_filter_ctx, seccomp_release)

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

static const struct {
	int call;
	struct scmp_arg_cmp only_if;
} sometimes[] = {
	/* libbpf asks for the size of the ring. */
	{ SCMP_SYS(bpf), { 0, SCMP_CMP_EQ, BPF_OBJ_GET_INFO_BY_FD, 0 } },
	{ SCMP_SYS(clone), { 0, SCMP_CMP_MASKED_EQ, NAMESPACE_FLAGS, 0 } },
	{ SCMP_SYS(ioctl), { 1, SCMP_CMP_EQ, FS_IOC_GETVERSION, 0 } },
	{ SCMP_SYS(ioctl), { 1, SCMP_CMP_EQ, PERF_EVENT_IOC_SET_OUTPUT, 0 } },
	{ SCMP_SYS(openat), { 2, SCMP_CMP_MASKED_EQ, WRITING_FLAGS, 0 } },
	{ SCMP_SYS(prlimit64), { 0, SCMP_CMP_EQ, 0, 0 } },
	/* With this flag, sending on the listening socket would make a connection of it. */
	{ SCMP_SYS(sendmsg), { 2, SCMP_CMP_MASKED_EQ, MSG_FASTOPEN, 0 } },
	{ SCMP_SYS(sendto), { 3, SCMP_CMP_MASKED_EQ, MSG_FASTOPEN, 0 } },
	/* A pair of datagram sockets could send to any address. */
	{ SCMP_SYS(socketpair), { 1, SCMP_CMP_MASKED_EQ, 0xf, SOCK_SEQPACKET } },
	{ SCMP_SYS(socketpair), { 1, SCMP_CMP_MASKED_EQ, 0xf, SOCK_STREAM } },
};

static int allow_always(scmp_filter_ctx filter)
{
	char names[sizeof(always)], *rest = memcpy(names, always, sizeof(names));
	int err = 0;

	while (!err && rest)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW,
				       seccomp_syscall_resolve_name(strsep(&rest, " ")), 0);
	return err;
}

/* The rest fail as they would on an older kernel, so that glibc falls back, as from clone3(). */
int syscall_filter_load(void)
{
	scmp_filter_ctx filter __cleanup(seccomp_release) = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int err = filter ? allow_always(filter) : -ENOMEM;

	for (size_t i = 0; !err && i < ARRAY_SIZE(sometimes); i++)
		err = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, sometimes[i].call, 1,
					     &sometimes[i].only_if);
	return err ?: seccomp_load(filter);
}
