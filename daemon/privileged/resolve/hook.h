/* SPDX-License-Identifier: GPL-2.0 */
/* A hook is one point that a program attaches to. A trigger names one, or several with a `*`. */
#ifndef BRBED_RESOLVE_HOOK_H
#define BRBED_RESOLVE_HOOK_H

#include <sys/stat.h>

#include "host/kernel.h"
#include "symbolise/symboliser.h"
#include "trigger.h"

#define TRIGGER_MAX_HOOKS   256
#define ATTACH_UPROBE_MULTI 48 /* BPF_TRACE_UPROBE_MULTI, which an older kernel ignores at a load */
#define MAX_SYSCALLS	    1024

/* Held open, since its path may lead to another build by the time that a probe is attached. */
struct probed_file {
	int fd;
	struct stat status; /* when its code was read */
};

struct hook {
	enum trigger_kind kind;
	char name[TRIGGER_MAX_WORD];  /* a raw tracepoint, a function, or a sampled event */
	char scope[TRIGGER_MAX_TEXT]; /* a module, a uprobe's file, or a sample's trigger */
	uint64_t address;	      /* a kprobe's address, a uprobe's offset, a sample's period */
	uint32_t btf_id;	      /* what a program that needs kernel types attaches to, or 0 */
	uint64_t module_load;	      /* for a kprobe in a module, the load that @address is of */

	/* A uprobe's. The hook's list owns what they point to. */
	enum convention convention;
	const struct probed_file *file;
	struct probe_sites *sites;
};

/*
 * The kernel makes syscalls:* out of sys_enter and sys_exit, and so does brbed. Other calls are no
 * hits of such a trigger at all, as opposed to filtered ones.
 */
struct syscall_choice {
	unsigned int count; /* 0 for any other kind of trigger */
	bool chosen[MAX_SYSCALLS];
	char event[TRIGGER_MAX_WORD]; /* such as sys_enter_openat, if the count is 1 */
};

struct hook_list {
	size_t count;
	struct hook *hooks;
	struct probed_file *file;	   /* or NULL */
	struct syscall_choice syscalls[2]; /* for sys_enter and for sys_exit */
};

/* Returns -ENOENT where this kernel or that file has nothing of the name. */
int hooks_find(struct kernel *kernel, struct symboliser *symboliser, const struct trigger *trigger,
	       struct hook_list *list, struct error *error);
/* Does nothing if the list has it already. */
int hook_list_add(struct hook_list *list, const struct hook *hook, struct error *error);
void hook_list_destroy(struct hook_list *list);
DEFINE_DESTROY(struct hook_list, hook_list_destroy)

/* NULL unless @hook stands for some system calls only. */
const struct syscall_choice *hook_syscalls(const struct hook_list *list, const struct hook *hook);

bool hook_equal(const struct hook *a, const struct hook *b);

/* Whether the kernel function @name, of @module or of "", is one that @trigger names. */
bool function_matches(const struct trigger *trigger, const char *module, const char *name);

/* Whether BTF or tracefs has heard of the tracepoint. */
bool hook_tracepoint_is_known(struct kernel *kernel, struct hook *hook);

/* Explains that the tracepoint of @trigger does not exist. Returns -ENOENT. */
int hook_no_such_tracepoint(struct kernel *kernel, const struct trigger *trigger,
			    struct error *error);

#endif /* BRBED_RESOLVE_HOOK_H */
