/* SPDX-License-Identifier: GPL-2.0 */
/* The system calls that the worker may make. */
#ifndef BRBED_SYSCALL_FILTER_H
#define BRBED_SYSCALL_FILTER_H

/* It binds this thread, and the threads and processes that it goes on to start. */
int syscall_filter_load(void);

#endif /* BRBED_SYSCALL_FILTER_H */
