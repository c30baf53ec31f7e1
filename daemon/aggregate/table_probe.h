/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a table's look-up, for a caller that hashes and compares its keys inline. */
#ifndef BRBED_TABLE_PROBE_H
#define BRBED_TABLE_PROBE_H

#include "aggregate/table.h"

/* A slot holds a row's number plus one. Above that, some of its hash spare most comparisons. */
#define SLOT_NUMBER_MASK 0xffffffU

/* Holds until the next insertion. */
struct table_view {
	char *rows;
	const uint32_t *index;
	uint32_t index_mask;
	uint32_t row_size;
};

static inline struct table_view table_view(const struct table *table, uint32_t row_size)
{
	return (struct table_view){ table->rows, table->index, table->index_mask, row_size };
}

static inline uint32_t slot_tag(uint64_t hash)
{
	return hash & ~SLOT_NUMBER_MASK;
}

/* The first row from slot *@i on that may have this hash, or NULL. Start with *@i = @hash. */
static inline void *table_candidate(const struct table_view *view, uint64_t hash, uint32_t *i)
{
	for (uint32_t slot; (slot = view->index[*i & view->index_mask]); ++*i) {
		size_t number = slot ^ slot_tag(hash);

		if (__builtin_expect(number <= SLOT_NUMBER_MASK, 1))
			return view->rows + (number - 1) * view->row_size;
	}
	return NULL;
}

static inline void table_prefetch_slot(const struct table_view *view, uint64_t hash)
{
	__builtin_prefetch(&view->index[hash & view->index_mask]);
}

/* Both ends of the likeliest row. */
static inline void table_prefetch_row(const struct table_view *view, uint64_t hash)
{
	size_t number = view->index[hash & view->index_mask] & SLOT_NUMBER_MASK;
	uintptr_t end = (uintptr_t)view->rows + number * view->row_size;

	__builtin_prefetch((const void *)(end - view->row_size));
	__builtin_prefetch((const void *)(end - 1));
}

/* Adds a row with a count of 0 for @key, which has none. */
void *table_insert(struct table *table, const void *key, uint64_t hash);

/* What table_init() sets table->hash to. */
uint64_t table_hash_bytes(const void *key, size_t size);

#endif /* BRBED_TABLE_PROBE_H */
