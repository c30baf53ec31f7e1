/* SPDX-License-Identifier: GPL-2.0 */
/* This architecture's system calls, by name and number. */
#ifndef BRBED_SYSCALLS_H
#define BRBED_SYSCALLS_H

#include "base/base.h"

#define SYSCALL_MAX_NAME 64

/* These return -ENOENT for a call that is newer than both brbed and libseccomp. */
int syscall_name(int number, char name[SYSCALL_MAX_NAME]);
int syscall_number(const char *name);

/* The name in the call's tracepoints, which for a few calls is not the one that programs use. */
const char *syscall_kernel_name(const char *name);

#endif /* BRBED_SYSCALLS_H */
