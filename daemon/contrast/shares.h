/* SPDX-License-Identifier: GPL-2.0 */
/* How many snapshots show each condition going each way, in one group and in all the others. */
#ifndef BRBED_SHARES_H
#define BRBED_SHARES_H

#include "contrast/trail.h"

/* What the other groups' histories say about the way that a condition went in this one. */
enum standing {
	STANDING_UNSEEN,  /* none of them reaches it */
	STANDING_DIFFERS, /* nearly all that do go the other way */
	STANDING_MIXED,
	STANDING_CLEARED, /* nearly all go the same way, so it alone decides nothing */
};

/* `weight` gives shares, and `seen` says how many real snapshots they rest on. */
struct support {
	uint64_t weight;
	uint64_t seen;
	const struct history_row *last; /* so that a loop counts once */
};

struct condition_row {
	struct row row;
	place_t place;
	struct support reach;
	struct support ways[2]; /* not taken, and taken */
	/* The ranking's, for one group. */
	double points[2];
	uint8_t role[2]; /* as the weightiest history has it */
	uint64_t role_weight[2];
};

struct shares {
	struct table all;
	struct table group;
	uint64_t group_weight;
};

int shares_init(struct shares *shares, size_t nr_histories);
void shares_destroy(struct shares *shares);

/* Counts the conditions on @trail, which spells out @row, in shares->all or shares->group. */
void shares_count(struct table *table, const struct trail *trail, const struct history_row *row);

/* Both tables must be complete for these. */
void shares_mark_standings(const struct shares *shares, struct trail *trail);
struct evidence shares_evidence(const struct shares *shares, const struct condition_row *own,
				bool taken);

#endif /* BRBED_SHARES_H */
