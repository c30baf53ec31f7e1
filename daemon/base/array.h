/* SPDX-License-Identifier: GPL-2.0 */
/* Arrays that grow. */
#ifndef BRBED_BASE_ARRAY_H
#define BRBED_BASE_ARRAY_H

#include "base/base.h"

#define ARRAY(type)              \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

static inline int array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t larger = MAX(wanted, 2 * *capacity);
	void *moved;

	if (*(void **)items && wanted <= *capacity)
		return 0;
	moved = reallocarray(*(void **)items, MAX(larger, 1), item_size);
	if (!moved)
		return -ENOMEM;
	*(void **)items = moved;
	*capacity = larger;
	return 0;
}

/* Makes room for @more items. Returns 0 or -ENOMEM, as array_push() does. */
#define array_reserve(array, more)                                               \
	array_grow(&(array)->items, &(array)->capacity, (array)->count + (more), \
		   sizeof(typeof(*(array)->items)))

#define array_push(array, ...) \
	(array_reserve(array, 1) ? -ENOMEM : ((array)->items[(array)->count++] = (__VA_ARGS__), 0))

#define array_sort(array, compare)                                                               \
	do {                                                                                     \
		if ((array)->count)                                                              \
			qsort((array)->items, (array)->count, sizeof(*(array)->items), compare); \
	} while (0)

/* For qsort(): -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/*
 * How many of the @count sorted @items have a @field that is at most @value. The comparisons only
 * move an index, so they cost no mispredicted branch.
 */
#define count_up_to(items, count, field, value)                                             \
	({                                                                                  \
		size_t low_ = 0, left_ = (count);                                           \
                                                                                            \
		for (; left_ > 1; left_ -= left_ / 2)                                       \
			low_ += (items)[low_ + left_ / 2].field <= (value) ? left_ / 2 : 0; \
		low_ + (left_ && (items)[low_].field <= (value));                           \
	})

#endif /* BRBED_BASE_ARRAY_H */
