/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Look-ups by key, with libiberty's hash table. What is counted in bounded memory goes into
 * base/table.h instead.
 */
#ifndef BRBED_BASE_INDEX_H
#define BRBED_BASE_INDEX_H

#include <libiberty/hashtab.h>

#include "base/base.h"

/* These two are for items whose key is a uint32_t, and their first member. */
static inline hashval_t index_hash(const void *item)
{
	return *(const uint32_t *)item;
}

static inline int index_equal(const void *a, const void *b)
{
	return index_hash(a) == index_hash(b);
}

/* NULL for want of memory. It owns no item. */
static inline htab_t index_new(htab_hash hash, htab_eq equal)
{
	return htab_create_alloc(0, hash, equal, NULL, calloc, free);
}

static inline void index_free(htab_t index)
{
	if (index)
		htab_delete(index);
}

/* Takes the place of an equal item. */
static inline int index_add(htab_t index, void *item)
{
	void **slot = htab_find_slot(index, item, INSERT);

	if (!slot)
		return -ENOMEM;
	*slot = item;
	return 0;
}

#endif /* BRBED_BASE_INDEX_H */
