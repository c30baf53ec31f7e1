// SPDX-License-Identifier: GPL-2.0
/*
 * repeat COUNT
 *
 * Takes COUNT snapshots in a row, each after a different branch from the one before, and counts
 * how many are full and run from their own branch to the hook.
 */
#include <err.h>
#include <unistd.h>

#include "actions.h"
#include "support.h"
#include "verdict.h"

struct tally {
	__u64 hook;
	long taken;
	long full;
	long fresh;
	long interrupted;
};

static void keep(const struct snapshot *snapshot, void *latest)
{
	*(struct snapshot *)latest = *snapshot;
}

static void judge(const struct snapshot *snapshot, unsigned long mark, struct tally *tally)
{
	tally->taken++;
	tally->full += snapshot_length(snapshot) == MAX_RECORDS;
	if (!snapshot_length(snapshot) || !enters_hook(tally->hook, &snapshot->entries[0]))
		return;
	for (int i = 0; i < snapshot_length(snapshot); i++) {
		const struct perf_branch_entry *entry = &snapshot->entries[i];

		/* An interrupt since the mark has pushed it out with records of its own. */
		if (entry->type == PERF_BR_ERET) {
			tally->interrupted++;
			return;
		}
		if (entry->type == PERF_BR_IND && entry->priv == PERF_BR_PRIV_USER) {
			tally->fresh += entry->to == (unsigned long)&marks[mark];
			return;
		}
	}
}

int main(int argc, char **argv)
{
	struct perf_event_attr recorder = recorder_attr(ANY_BRANCH);
	struct snapshot latest = { 0 };
	struct tally tally = { .hook = hook_address() };
	struct probes *probes;

	if (argc != 2)
		errx(2, "usage: repeat COUNT");
	probes = probes_new(getpid(), keep, &latest);
	probes_attach(probes, "raw_tp:sys_enter");
	monopolise_cpu(0);
	open_event(&recorder, -1, 0);

	for (long count = parse_number(argv[1]); tally.taken < count;) {
		unsigned long mark = tally.taken % MARKS;
		long switches = task_switches();

		latest.result = 0;
		marked_trigger(mark);
		probes_drain(probes);
		if (task_switches() == switches)
			judge(&latest, mark, &tally);
	}
	printf("{\"taken\": %ld, \"full\": %ld, \"fresh\": %ld, \"interrupted\": %ld}\n",
	       tally.taken, tally.full, tally.fresh, tally.interrupted);
	return 0;
}
