// SPDX-License-Identifier: GPL-2.0
/* Takes from the worker its user, capabilities, terminal, inherited files and most system calls. */
#include <grp.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#include "base/text.h"
#include "host/access.h"
#include "host/host.h"
#include "worker/worker.h"

/* The kernel's own number for a user or group that owns nothing. */
#define NOBODY 65534

/* All that brbed opens is closed on exec, so whatever is not was inherited. */
static int close_inherited(void)
{
	int null __cleanup(close) = open("/dev/null", O_RDONLY | O_CLOEXEC);
	DIR *folder __cleanup(closedir) = null < 0 ? NULL : opendir("/proc/self/fd");
	const struct dirent *entry;
	uint64_t fd;

	if (!folder)
		return -errno;
	while ((entry = readdir(folder))) {
		if (text_to_number(entry->d_name, INT_MAX, &fd) || fcntl(fd, F_GETFD))
			continue;
		if (fd == STDIN_FILENO || fd == STDOUT_FILENO)
			dup2(null, fd);
		else if (fd != STDERR_FILENO)
			close(fd);
	}
	return 0;
}

/* Root owns most secrets, and needs no capability to read those. */
static void leave_root(void)
{
	if (getuid() && geteuid())
		return;
	/* Without CAP_KILL, the monitor could not signal another user's process. */
	if (host_has_capability(CAP_KILL) && !setgroups(0, NULL) &&
	    !setresgid(NOBODY, NOBODY, NOBODY) && !setresuid(NOBODY, NOBODY, NOBODY))
		return;
	log_warning(
		"the process that serves has no capability but is still root, and can read root's files; grant CAP_SETUID, CAP_SETGID and CAP_KILL, or start brbed as another user");
}

/* Clearing the permitted set clears the ambient one. */
static int drop_capabilities(void)
{
	cap_t none = cap_init();
	int err = !none || cap_set_proc(none) ? -errno : 0;

	cap_free(none);
	return err;
}

static int tighten(pid_t monitor)
{
	/* A change of user has cancelled the signal at the monitor's death. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || prctl(PR_SET_DUMPABLE, 0))
		return -errno;
	if (getppid() != monitor)
		return -ESRCH;
	/* In the user's session it could type into their terminal. */
	return setsid() < 0 ? -errno : 0;
}

int confine(struct error *error)
{
	pid_t monitor = getppid();
	int err = close_inherited();

	leave_root();
	err = err ?: drop_capabilities();
	err = err ?: tighten(monitor);
	err = err ?: syscall_filter_load();
	return err ? error_set(error, -EPERM, "cannot confine the worker: %s", strerror(-err)) : 0;
}
