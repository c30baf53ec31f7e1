// SPDX-License-Identifier: GPL-2.0
/* This architecture's system calls, by name and number. */
#include <seccomp.h>

#include "base/text.h"
#include "host/host.h"

/* Debian 12's libseccomp lacks these. New calls have the same number on every architecture. */
#define FIRST_RECENT_CALL 451
static const char *const recent_calls[] = {
	"cachestat",	     "fchmodat2",	  "map_shadow_stack", "futex_wake",
	"futex_wait",	     "futex_requeue",	  "statmount",	      "listmount",
	"lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
	"setxattrat",	     "getxattrat",	  "listxattrat",      "removexattrat",
	"open_tree_attr",    "file_getattr",	  "file_setattr",     "listns",
	"rseq_slice_yield",  "fchroot",
};

int syscall_name(int number, char name[SYSCALL_MAX_NAME])
{
	char *found __cleanup(free) = NULL;
	size_t recent = (size_t)number - FIRST_RECENT_CALL;

	if (recent < ARRAY_SIZE(recent_calls))
		return text_copy(name, SYSCALL_MAX_NAME, recent_calls[recent]);
	errno = 0;
	found = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);
	if (!found && errno == ENOMEM)
		return -ENOMEM;
	return found && number >= 0 ? text_copy(name, SYSCALL_MAX_NAME, found) : -ENOENT;
}

int syscall_number(const char *name)
{
	int number = seccomp_syscall_resolve_name(name);

	for (size_t i = 0; i < ARRAY_SIZE(recent_calls); i++)
		if (!strcmp(name, recent_calls[i]))
			return FIRST_RECENT_CALL + i;
	return number >= 0 ? number : -ENOENT;
}

const char *syscall_kernel_name(const char *name)
{
	static const char *const renamed[][2] = {
		{ "stat", "newstat" },		 { "fstat", "newfstat" },
		{ "lstat", "newlstat" },	 { "uname", "newuname" },
		{ "sendfile", "sendfile64" },	 { "umount2", "umount" },
#ifdef __aarch64__
		{ "fadvise64", "fadvise64_64" }, { "personality", "arm64_personality" },
#endif
	};

	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (!strcmp(name, renamed[i][0]))
			return renamed[i][1];
	return name;
}
