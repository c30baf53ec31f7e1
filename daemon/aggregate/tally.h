/* SPDX-License-Identifier: GPL-2.0 */
/* One trigger's counts of groups, paths, edges and runs. No strings, no I/O, no allocation. */
#ifndef BRBED_TALLY_H
#define BRBED_TALLY_H

#include "aggregate/table.h"
#include "report.h"

#define TALLY_MAX_STACK 32

/* Keys are compared as bytes, so they have no padding. */
struct step {
	place_t from; /* or a call stack's frame */
	place_t to;
	uint64_t type;
};

struct group_row {
	struct row row;
	struct group group;
};

/* Also a run's row, where step.from and step.to are its first and last instructions. */
struct edge_row {
	struct row row;
	struct edge_key {
		struct group group;
		struct step step;
	} key;
	uint64_t mispredicted;
	uint64_t cycles;
	uint64_t timed;
};

/* Holds as many steps as the trigger's depth, and is followed by a struct path_example. */
struct path_row {
	struct row row;
	struct group group;
	uint64_t length;
	struct step steps[];
};

/* What came with a path's latest hit, and is no part of its identity. */
struct path_example {
	place_t hook;
	uint64_t nr_frames;
	place_t frames[]; /* TALLY_MAX_STACK of them with `stack`, else none */
};

struct tally_shape {
	uint32_t depth;
	bool paths_are_stacks;
	bool keep_stacks;
	bool count_runs;
};

struct tally {
	struct tally_shape shape;
	struct totals totals;
	struct table groups, paths, edges, runs;
	/* The floors of the tallies merged into this one; 0 while every path's count is exact. */
	uint64_t merged_undercount;
};

struct tally *tally_new(const struct tally_shape *shape, size_t memory);
void tally_free(struct tally *tally);
void tally_clear(struct tally *tally);

void tally_add(struct tally *tally, const struct snapshot *snapshot, const struct group *group);
/* Both must have the same shape. */
void tally_merge(struct tally *tally, const struct tally *window);

static inline struct path_example *path_example(const struct tally *tally,
						const struct path_row *path)
{
	return (struct path_example *)&path->steps[tally->shape.depth];
}

#endif /* BRBED_TALLY_H */
