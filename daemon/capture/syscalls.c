// SPDX-License-Identifier: GPL-2.0
/* This architecture's system calls, by name and number. */
#include <seccomp.h>

#include "base/text.h"
#include "capture/syscalls.h"

int syscall_name(int number, char name[SYSCALL_MAX_NAME])
{
	char *found __cleanup(free) = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);

	return found && number >= 0 ? text_copy(name, SYSCALL_MAX_NAME, found) : -ENOENT;
}

int syscall_number(const char *name)
{
	int number = seccomp_syscall_resolve_name(name);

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
