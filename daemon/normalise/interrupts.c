// SPDX-License-Identifier: GPL-2.0
/*
 * Tells the traced code's own branches from those that an interrupt put among them.
 *
 * An exception that returns to where it struck did not change the way that the code went, be it
 * an interrupt or a page fault. One that returns elsewhere, as to a fix-up, did, and stays.
 * Index 0 is the newest branch.
 */
#include "normalise/steps.h"
#include "perf/branches.h"

/* The exception that the return at @eret ends, or nr_branches if that is out of sight. */
static uint32_t find_entry(const struct snapshot *snapshot, uint32_t eret)
{
	uint32_t depth = 0, i;

	for (i = eret; i < snapshot->nr_branches; i++) {
		enum branch_type type = snapshot->branches[i].type;

		depth += type == BRANCH_ERET;
		if (branch_is_exception(type) && !--depth)
			break;
	}
	return i;
}

static void set_aside(struct snapshot *snapshot, uint32_t first, uint32_t end)
{
	for (uint32_t i = first; i < end; i++)
		snapshot->branches[i].is_aside = true;
}

static bool ends_interrupt(const struct branch_record *records, const struct snapshot *snapshot,
			   uint32_t eret, uint32_t entry)
{
	const struct branch *exit = &snapshot->branches[eret];

	/* With its entry out of sight, a return to user space may as well end a system call. */
	if (entry == snapshot->nr_branches)
		return exit->to && address_is_kernel(records[exit->record].to);
	return snapshot->branches[entry].type != BRANCH_SYSCALL &&
	       snapshot->branches[entry].from == exit->to;
}

void set_interrupts_aside(const struct branch_record *records, struct snapshot *snapshot)
{
	uint32_t returned_from = 0; /* the oldest exception that is known to have ended */
	bool has_own = false;

	for (uint32_t i = 0; i < snapshot->nr_branches; i++) {
		const struct branch *branch = &snapshot->branches[i];

		if (branch->type == BRANCH_ERET && !branch->is_aside) {
			uint32_t entry = find_entry(snapshot, i);

			returned_from = MAX(returned_from, entry);
			if (ends_interrupt(records, snapshot, i, entry)) {
				set_aside(snapshot, i, MIN(entry + 1, snapshot->nr_branches));
				snapshot->interrupted = true;
			}
		} else if (branch->type == BRANCH_IRQ && has_own && i > returned_from) {
			/* The hit is in a handler, and what that broke into is chance. */
			set_aside(snapshot, i, snapshot->nr_branches);
			snapshot->interrupted = false;
			return;
		}
		has_own |= !branch->is_aside;
	}
}
