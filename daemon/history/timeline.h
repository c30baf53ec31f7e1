/* SPDX-License-Identifier: GPL-2.0 */
/* One trigger's hits over time, in finer steps than its windows. */
#ifndef BRBED_TIMELINE_H
#define BRBED_TIMELINE_H

#include "base/array.h"
#include "record.h"

#define TIMELINE_MAX_MARKS 122

/* The hits up to a moment. */
struct mark {
	uint64_t ns;
	uint64_t hits[NR_OUTCOMES];
};

struct timeline {
	ARRAY(struct mark) marks; /* oldest first */
};

/* Marks thin out with age, and those from before @oldest_ns go. */
int timeline_add(struct timeline *timeline, const struct mark *mark, uint64_t oldest_ns);
void timeline_destroy(struct timeline *timeline);

/* Picks evenly spaced marks from @from_ns, or just before, up to @now. Returns how many. */
size_t timeline_read(const struct timeline *timeline, uint64_t from_ns, const struct mark *now,
		     struct mark marks[TIMELINE_MAX_MARKS]);

#endif /* BRBED_TIMELINE_H */
