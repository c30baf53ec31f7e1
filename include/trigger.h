/* SPDX-License-Identifier: GPL-2.0 */
/* A trigger as the user described it. Plain data: copy and compare it freely. */
#ifndef BRBED_TRIGGER_H
#define BRBED_TRIGGER_H

#include <stdbool.h>
#include <stdint.h>

#define TRIGGER_MAX_TEXT      1024 /* bytes, with the NUL, of `on`, `name` and `where` */
#define TRIGGER_MAX_WORD      256  /* the same for a function, tracepoint or field */
#define TRIGGER_DEFAULT_DEPTH 8
#define TRIGGER_MAX_DEPTH     64

enum trigger_kind {
	TRIGGER_TRACEPOINT,
	TRIGGER_FENTRY,
	TRIGGER_FEXIT,
	TRIGGER_KPROBE,
	TRIGGER_KRETPROBE,
	TRIGGER_UPROBE,
	TRIGGER_URETPROBE,
	TRIGGER_SAMPLE,
	TRIGGER_RECORDING, /* an event of a perf.data */
};

struct trigger {
	char name[TRIGGER_MAX_TEXT];
	char on[TRIGGER_MAX_TEXT];
	char where[TRIGGER_MAX_TEXT];
	char by[TRIGGER_MAX_WORD];
	uint32_t branches; /* PERF_SAMPLE_BRANCH_* classes and privileges; 0 keeps every record */
	uint32_t depth;
	uint32_t rate; /* snapshots a second; 0 is unlimited */
	bool stack;
	char origin[TRIGGER_MAX_WORD]; /* FILE:LINE of its section, or empty */

	/* `on`, taken apart */
	enum trigger_kind kind;
	char scope[TRIGGER_MAX_TEXT];  /* a tracepoint's category, a module, or a uprobe's file */
	char target[TRIGGER_MAX_WORD]; /* the tracepoint, function or sampled event; may hold `*` */
	uint64_t period;
	bool recorded_at_return; /* what a recording remembers of its kind */
};

static inline bool trigger_is_uprobe(enum trigger_kind kind)
{
	return kind == TRIGGER_UPROBE || kind == TRIGGER_URETPROBE;
}

static inline bool trigger_is_at_return(const struct trigger *trigger)
{
	return trigger->kind == TRIGGER_FEXIT || trigger->kind == TRIGGER_KRETPROBE ||
	       trigger->kind == TRIGGER_URETPROBE || trigger->recorded_at_return;
}

#endif /* BRBED_TRIGGER_H */
