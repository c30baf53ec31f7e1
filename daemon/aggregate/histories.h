/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A fair sample of each group's whole snapshots, for contrast.
 *
 * Long histories are mostly unique, so dropping the rare ones, as other tables do, would favour
 * short and regular code. Instead a full table pairs off the rarest histories of its largest
 * groups, and one of each pair, drawn by their counts, stands for both from then on. Shares stay
 * unbiased, and a rare group keeps all that it has.
 */
#ifndef BRBED_AGGREGATE_HISTORIES_H
#define BRBED_AGGREGATE_HISTORIES_H

#include "base/table.h"
#include "snapshot.h"

#define HISTORY_MAX_STEPS 64
#define HISTORIES_MAX	  1024

/* A snapshot without its interrupts, back to its entry into the kernel. Newest first. */
struct history {
	struct group group;
	place_t hook;
	uint64_t length;
	uint64_t follows_older; /* bit N: the code ran straight from to[N + 1] to from[N] */
	place_t from[HISTORY_MAX_STEPS];
	place_t to[HISTORY_MAX_STEPS];
	uint8_t type[HISTORY_MAX_STEPS];
};

struct history_row {
	struct row row; /* counts the snapshots that it stands for */
	struct history history;
	uint64_t seen; /* the snapshots that really were this history */
};

size_t histories_max_memory(void);
int histories_init(struct table *table, size_t memory);
void histories_add(struct table *table, const struct snapshot *snapshot, const struct group *group);
void histories_merge(struct table *table, const struct table *window);

static inline bool history_follows_older(const struct history *history, uint32_t step)
{
	return history->follows_older >> step & 1;
}

#endif /* BRBED_AGGREGATE_HISTORIES_H */
