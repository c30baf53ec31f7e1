/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds of trigger, and what some of them share. */
#ifndef BRBED_KINDS_KINDS_H
#define BRBED_KINDS_KINDS_H

#include "privileged/attach/probe.h"

extern const struct trigger_kind tracepoint_kind, fentry_kind, fexit_kind, kprobe_kind,
	kretprobe_kind, uprobe_kind, uretprobe_kind, sample_kind;

/* syscalls.c has the tracepoints of single system calls. */
int find_syscalls(struct hook_search *search);
void add_syscall_fields(struct kernel *kernel, const struct hook *hook,
			const struct syscall_choice *syscalls, struct fields *fields);

/* Where a kind's kernel functions come from. */
struct function_source {
	int (*each)(struct kernel *kernel, function_fn visit, void *context);
	/* Completes a hook with the id that each() gave. */
	void (*complete)(struct hook *hook, uint64_t id);
};

int find_functions(struct hook_search *search, const struct function_source *source);
int list_functions(struct hook_search *search, const struct function_source *source);

/* As bpftrace does, takes a bare @name for a program on PATH, or for a library such as "libc". */
bool hook_find_file(const char *name, char path[PATH_MAX]);

#endif /* BRBED_KINDS_KINDS_H */
