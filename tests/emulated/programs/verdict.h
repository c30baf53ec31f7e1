/* SPDX-License-Identifier: GPL-2.0 */
/* Judges snapshots and samples as they come, and exits at the first that is false. */
#ifndef LAB_VERDICT_H
#define LAB_VERDICT_H

#include "pathcheck.h"

struct history_counts {
	long checked; /* those with at least one record */
	long full;
	long empty;
};

struct verdict {
	struct pathcheck *check;
	int records; /* in a full buffer */
	__u64 hook;
	struct history_counts snapshots;
	struct history_counts samples;
	struct history_counts by_probe[MAX_PROBES];
};

/* True if the history is fresh, and the hook took no branch before it stopped the recorder. */
bool enters_hook(__u64 hook, const struct perf_branch_entry *newest);

void verdict_init(struct verdict *verdict, int records, bool isb_is_branch);
void verdict_on_snapshot(const struct snapshot *snapshot, void *verdict);
void verdict_on_sample(const struct perf_branch_entry *entries, int count, void *verdict);
/* Prints members of a JSON object, the last without a comma. */
void verdict_print(const struct verdict *verdict, const char *const *probes, int probe_count);

#endif
