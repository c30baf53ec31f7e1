// SPDX-License-Identifier: GPL-2.0
/* One trigger's hits over time. */
#include "aggregate/past.h"

/* Two marks are at most this fraction of their age apart. An hour then takes about 500. */
#define FINENESS 64

static bool is_spare(const struct mark *before, const struct mark *after, uint64_t now_ns)
{
	return after->ns - before->ns <= (now_ns - after->ns) / FINENESS;
}

static void thin_out(struct timeline *timeline, uint64_t now_ns, uint64_t oldest_ns)
{
	struct mark *marks = timeline->marks.items;
	size_t kept = 0;

	for (size_t i = 0; i < timeline->marks.count; i++) {
		const struct mark *next = i + 1 < timeline->marks.count ? &marks[i + 1] : NULL;

		if (next && next->ns <= oldest_ns)
			continue;
		if (!next || !kept || !is_spare(&marks[kept - 1], next, now_ns))
			marks[kept++] = marks[i];
	}
	timeline->marks.count = kept;
}

int timeline_add(struct timeline *timeline, const struct mark *mark, uint64_t oldest_ns)
{
	size_t count = timeline->marks.count;

	if (count && timeline->marks.items[count - 1].ns / NS_PER_SEC == mark->ns / NS_PER_SEC)
		return 0;
	thin_out(timeline, mark->ns, oldest_ns);
	return array_push(&timeline->marks, *mark);
}

void timeline_destroy(struct timeline *timeline)
{
	free(timeline->marks.items);
}

/* A power of two, so that the same marks are picked from one reading to the next. */
static uint64_t choose_step(uint64_t length_ns)
{
	uint64_t step_ns = NS_PER_SEC;

	while (length_ns / step_ns + 3 > TIMELINE_MAX_MARKS)
		step_ns *= 2;
	return step_ns;
}

size_t timeline_read(const struct timeline *timeline, uint64_t from_ns, const struct mark *now,
		     struct mark marks[TIMELINE_MAX_MARKS])
{
	const struct mark *all = timeline->marks.items;
	size_t nr_earlier = count_up_to(all, timeline->marks.count, ns, from_ns);
	size_t first = MAX(nr_earlier, 1) - 1, count = 1;
	uint64_t step_ns = choose_step(now->ns - all[first].ns);

	marks[0] = all[first];
	/* A sliver at the end would show a rate that is mostly chance. */
	for (size_t i = first; i < timeline->marks.count && all[i].ns + step_ns / 2 < now->ns; i++)
		if (all[i].ns / step_ns > marks[count - 1].ns / step_ns)
			marks[count++] = all[i];
	marks[count++] = *now;
	return count;
}
