// SPDX-License-Identifier: GPL-2.0
/* A table of counted keys, in memory that is sized once. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "aggregate/table.h"

#define MAX_CAPACITY (1 << 24)
/* Few enough that qsort() works on the stack. */
#define NR_SAMPLES 127

size_t table_memory(size_t row_size, size_t nr_rows)
{
	/* The index has between two and four slots for each row. */
	return nr_rows * (row_size + 4 * sizeof(uint32_t));
}

int table_init(struct table *table, size_t row_size, size_t key_size, size_t memory)
{
	size_t capacity = memory / table_memory(row_size, 1);
	size_t slots = 1;

	capacity = MIN(MAX(capacity, TABLE_MIN_ROWS), MAX_CAPACITY);
	while (slots < 2 * capacity)
		slots *= 2;
	*table = (struct table){
		.rows = calloc(capacity, row_size),
		.index = calloc(slots, sizeof(*table->index)),
		.index_mask = slots - 1,
		.capacity = capacity,
		.row_size = row_size,
		.key_size = key_size,
	};
	return table->rows && table->index ? 0 : -ENOMEM;
}

void table_destroy(struct table *table)
{
	free(table->rows);
	free(table->index);
}

static void clear_index(struct table *table)
{
	memset(table->index, 0, (table->index_mask + 1UL) * sizeof(*table->index));
}

void table_clear(struct table *table)
{
	if (table->used)
		clear_index(table);
	table->used = 0;
	table->floor = 0;
	table->dropped = 0;
}

/* The slot that holds @key, or the empty one where it belongs. */
static uint32_t *find_slot(const struct table *table, const void *key)
{
	for (uint32_t i = XXH3_64bits(key, table->key_size);; i++) {
		uint32_t *slot = &table->index[i & table->index_mask];
		const struct row *row;

		if (!*slot)
			return slot;
		row = table_row(table, *slot - 1);
		if (!memcmp(row + 1, key, table->key_size))
			return slot;
	}
}

static int compare_numbers(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static uint64_t highest_possible_count(const struct row *row)
{
	return row->count + row->error;
}

static uint64_t estimate_median(const struct table *table)
{
	uint64_t samples[NR_SAMPLES];

	for (uint64_t i = 0; i < NR_SAMPLES; i++)
		samples[i] = highest_possible_count(table_row(table, i * table->used / NR_SAMPLES));
	qsort(samples, NR_SAMPLES, sizeof(*samples), compare_numbers);
	return samples[NR_SAMPLES / 2];
}

void table_remove_emptied(struct table *table)
{
	uint32_t kept = 0;

	clear_index(table);
	for (uint32_t i = 0; i < table->used; i++) {
		struct row *row = table_row(table, i);

		if (!row->count)
			continue;
		row = memmove(table_row(table, kept), row, table->row_size);
		*find_slot(table, row + 1) = ++kept;
	}
	table->used = kept;
}

/* Ranking by count plus error lets a newly frequent key outlive keys that were frequent once. */
static void drop_rare_rows(struct table *table)
{
	uint64_t threshold = estimate_median(table);

	for (uint32_t i = 0; i < table->used; i++) {
		struct row *row = table_row(table, i);

		if (highest_possible_count(row) <= threshold) {
			table->dropped += row->count;
			row->count = 0;
		}
	}
	table_remove_emptied(table);
	table->floor = MAX(table->floor, threshold);
}

void *table_find(const struct table *table, const void *key)
{
	uint32_t number = *find_slot(table, key);

	return number ? table_row(table, number - 1) : NULL;
}

void *table_count(struct table *table, const void *key, uint64_t count)
{
	uint32_t *slot = find_slot(table, key);
	struct row *row;

	if (!*slot) {
		if (table->used == table->capacity) {
			drop_rare_rows(table);
			slot = find_slot(table, key);
		}
		row = memset(table_row(table, table->used), 0, table->row_size);
		row->error = table->floor;
		memcpy(row + 1, key, table->key_size);
		*slot = ++table->used;
	}
	row = table_row(table, *slot - 1);
	row->count += count;
	return row;
}
