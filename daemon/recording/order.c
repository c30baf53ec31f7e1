// SPDX-License-Identifier: GPL-2.0
/* Puts records in time order. */
#include "recording/records.h"

static void drop_released(struct order *order)
{
	if (!order->nr_released)
		return;
	order->count -= order->nr_released;
	memmove(order->waiting, order->waiting + order->nr_released,
		order->count * sizeof(*order->waiting));
	order->nr_released = 0;
}

static int grow(struct order *order)
{
	size_t capacity = MAX(2 * order->capacity, 1024);
	struct timed_record *waiting = reallocarray(order->waiting, capacity, sizeof(*waiting));

	if (!waiting)
		return -ENOMEM;
	order->waiting = waiting;
	waiting = reallocarray(order->scratch, capacity, sizeof(*waiting));
	if (!waiting)
		return -ENOMEM;
	order->scratch = waiting;
	order->capacity = capacity;
	return 0;
}

int order_add(struct order *order, uint64_t time, const char *bytes)
{
	drop_released(order);
	if (order->count == order->capacity && grow(order))
		return -ENOMEM;
	order->waiting[order->count++] = (struct timed_record){ time, bytes };
	order->newest = MAX(order->newest, time);
	return 0;
}

static size_t run_end(const struct order *order, size_t start)
{
	size_t end = MIN(start + 1, order->count);

	while (end < order->count && order->waiting[end - 1].time <= order->waiting[end].time)
		end++;
	return end;
}

/* Merges the run at @start with the one after it, and returns where that ends. */
static size_t merge_two_runs(struct order *order, size_t start)
{
	const struct timed_record *left = order->waiting + start, *right, *middle, *end;
	struct timed_record *out = order->scratch + start;

	right = middle = order->waiting + run_end(order, start);
	end = order->waiting + run_end(order, middle - order->waiting);
	/* Without a branch, since which of the two is next is a matter of chance. */
	while (left < middle && right < end) {
		bool from_right = right->time < left->time;

		*out++ = *(from_right ? right : left);
		right += from_right;
		left += !from_right;
	}
	memcpy(mempcpy(out, left, (middle - left) * sizeof(*out)), right,
	       (end - right) * sizeof(*out));
	return end - order->waiting;
}

/* Each ring's records are in order already, so merging those runs beats qsort() several times. */
static void sort(struct order *order)
{
	while (run_end(order, 0) < order->count) {
		struct timed_record *merged = order->scratch;

		for (size_t start = 0; start < order->count;)
			start = merge_two_runs(order, start);
		order->scratch = order->waiting;
		order->waiting = merged;
	}
}

size_t order_end_round(struct order *order, const struct timed_record **released)
{
	size_t count = 0;

	drop_released(order);
	sort(order);
	while (count < order->count && order->waiting[count].time <= order->settled)
		count++;
	order->nr_released = count;
	order->settled = order->newest;
	order->newest = 0;
	*released = order->waiting;
	return count;
}

void order_destroy(struct order *order)
{
	free(order->waiting);
	free(order->scratch);
}
