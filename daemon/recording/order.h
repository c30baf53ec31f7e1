/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts records in time order.
 *
 * perf copies out each CPU's ring in turn, so a sample can precede the mapping that it lies in. One
 * pass over all rings is a round, and a record can be older than those of the round before its own
 * but not than those of the round before that. A zeroed struct order is an empty one.
 */
#ifndef BRBED_ORDER_H
#define BRBED_ORDER_H

#include "base/base.h"

struct timed_record {
	uint64_t time;
	const char *bytes;
};

struct order {
	struct timed_record *waiting, *scratch;
	size_t count, capacity;
	size_t nr_released; /* at the front of @waiting, until the next call */
	uint64_t newest;    /* the latest time in this round */
	uint64_t settled;   /* and in the round before */
};

int order_add(struct order *order, uint64_t time, const char *bytes);

/*
 * Ends a round, and releases all records of the round before and those of this one that are no
 * newer. Records of one time keep their order. They are valid until the next call on @order.
 */
size_t order_end_round(struct order *order, const struct timed_record **released);

void order_destroy(struct order *order);

#endif /* BRBED_ORDER_H */
