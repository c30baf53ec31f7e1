/* SPDX-License-Identifier: GPL-2.0 */
/* Assembles a hook's program: its triggers' filters, and then a body from bpf/capture.bpf.c. */
#ifndef BRBED_ATTACH_PROLOGUE_H
#define BRBED_ATTACH_PROLOGUE_H

#include "privileged/attach/assembler.h"
#include "privileged/resolve/filter.h"

/* One trigger at the hook. */
struct tag_plan {
	uint32_t slot;
	uint32_t flags; /* TAG_* */
	const struct filter *filter;
	const struct syscall_choice *syscalls; /* or NULL */
};

struct bpf_code {
	const struct bpf_insn *insns;
	size_t count;
};

/*
 * Gates decide which program handles a hook's hits.
 *
 * The kernel cannot replace a tracing program in one step. So a reload attaches the successor
 * beside the old program, and for a while each hit runs both. Flipping one flag between them would
 * count a hit twice, or never, if it were caught between the two. Instead each CPU has its own
 * owner, and only the owning program changes it, while it is handling a hit: it alone knows on
 * which side of that hit the successor stands.
 */

struct program_plan {
	const struct hook *hook;
	bool takes_branches; /* or else call stacks alone */
	bool is_multi_uprobe;
	uint32_t gate;
	uint32_t id; /* the gate lets a hit through while this is its owner */
	size_t nr_tags;
	struct tag_plan tags[RECORD_MAX_TAGS];
};

/* What all programs share. Each map is an array with a single value. */
struct program_context {
	int cpus_fd;   /* a struct cpu_state for each CPU */
	int shared_fd; /* struct shared_state */
	uint32_t nr_cpus;
	int follow_fd; /* struct follow_state, or -1 without a command */
	struct operand tid;
	/* Where a task has its own perf events, if those make its records doubtful; else zeroed. */
	struct operand task_events;
};

/* What one program is made of, besides its plan. */
struct program_parts {
	struct bpf_code body;
	int syscalls_fd; /* for each system call, a word with a bit for each tag that it hits; or -1 */
	/* For a uretprobe: bpf/returns.bpf.c, and the hook's sites, which its cookies index. */
	struct bpf_code judge;
	int sites_fd;
};

int prologue_assemble(const struct program_context *context, const struct program_plan *plan,
		      const struct program_parts *parts, struct assembler *as);

#endif /* BRBED_ATTACH_PROLOGUE_H */
