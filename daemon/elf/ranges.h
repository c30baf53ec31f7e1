/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the innermost of many ranges of addresses, which may nest. */
#ifndef BRBED_ELF_RANGES_H
#define BRBED_ELF_RANGES_H

#include "base/array.h"

struct range {
	uint64_t start;
	uint64_t end;
	uint32_t item;	/* the caller's; of equal ranges the lowest wins */
	uint32_t outer; /* one more than the index of the range that holds its start, or 0 */
};

struct ranges {
	ARRAY(struct range) all;
};

/* An empty range is left out. */
int ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, uint32_t item);
/* Between the last ranges_add() and ranges_find(). */
void ranges_sort(struct ranges *ranges);
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);

#endif /* BRBED_ELF_RANGES_H */
