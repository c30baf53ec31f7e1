/* SPDX-License-Identifier: GPL-2.0 */
/* Tables of edges and of runs. Every branch is counted in them, so this is the hottest code. */
#ifndef BRBED_EDGES_H
#define BRBED_EDGES_H

#include "aggregate/tally.h"

/* For runs too. */
int edges_init(struct table *table, size_t memory);
void edges_add(struct table *edges, struct totals *totals, const struct snapshot *snapshot,
	       const struct group *group);
void runs_add(struct table *runs, const struct snapshot *snapshot, const struct group *group);
void edges_merge(struct table *table, const struct table *window);

#endif /* BRBED_EDGES_H */
