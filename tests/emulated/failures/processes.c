// SPDX-License-Identifier: GPL-2.0
/* Signals, scheduling and credentials. */
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "failures.h"

#define ABSENT_CPU 200

static pid_t root_child, own_child;

static void do_nothing(int number)
{
	(void)number;
}

/* The child lives until this process exits, which closes the other end of its socket. */
static pid_t start_child(void)
{
	int ends[2];
	pid_t child;
	char byte;

	must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	child = must(fork());
	if (!child) {
		must(close(ends[0]));
		_exit(must(read(ends[1], &byte, 1)));
	}
	must(close(ends[1]));
	return child;
}

static void start_children(void)
{
	must(signal(SIGUSR1, do_nothing));
	root_child = start_child();
	become_nobody();
	own_child = start_child();
}

static long kill_other_user(bool bad)
{
	return kill(bad ? root_child : own_child, SIGUSR1);
}

/* The good calls alternate between two masks, as Linux has nothing to do for an unchanged one. */
static long affinity_absent_cpu(bool bad)
{
	static bool wide;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(bad ? ABSENT_CPU : 0, &cpus);
	if (!bad) {
		wide = !wide;
		if (wide)
			CPU_SET(1, &cpus);
	}
	return sched_setaffinity(0, sizeof(cpus), &cpus);
}

static void keep_two_users(void)
{
	must(setresuid(NOBODY, NOBODY, NOBODY - 1));
}

static long setresuid_regain_root(bool bad)
{
	uid_t other = geteuid() == NOBODY ? NOBODY - 1 : NOBODY;

	return setresuid(-1, bad ? 0 : other, -1);
}

/* The bad call waits again for the child that the good call has reaped. */
static long wait_twice(bool bad)
{
	static pid_t child;

	if (!bad) {
		child = must(fork());
		if (!child)
			_exit(0);
	}
	return waitpid(child, NULL, 0);
}

/* RLIMIT_NICE counts down from 20, so this allows nice values from 0 up. */
static void limit_priority(void)
{
	must(setrlimit(RLIMIT_NICE, &(struct rlimit){ 20, 20 }));
	become_nobody();
}

static long setpriority_too_high(bool bad)
{
	int other = !getpriority(PRIO_PROCESS, 0);

	return setpriority(PRIO_PROCESS, 0, bad ? -5 : other);
}

#define FILE_LIMIT 1024UL

static void limit_files(void)
{
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ FILE_LIMIT, FILE_LIMIT }));
	become_nobody();
}

static long prlimit_raise_hard(bool bad)
{
	struct rlimit limit = { FILE_LIMIT, bad ? 2 * FILE_LIMIT : FILE_LIMIT };

	return prlimit(0, RLIMIT_NOFILE, &limit, NULL);
}

const struct failure process_failures[] = {
	{ "kill_other_user", EPERM, start_children, kill_other_user },
	{ "affinity_absent_cpu", EINVAL, NULL, affinity_absent_cpu },
	{ "setresuid_regain_root", EPERM, keep_two_users, setresuid_regain_root },
	{ "wait_twice", ECHILD, NULL, wait_twice },
	{ "setpriority_too_high", EACCES, limit_priority, setpriority_too_high },
	{ "prlimit_raise_hard", EPERM, limit_files, prlimit_raise_hard },
	{},
};
