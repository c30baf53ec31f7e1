// SPDX-License-Identifier: GPL-2.0
/* The bounded table, against counts kept in a plain array. */
#include "unit.h"

#include "aggregate/tally.h"

#define NR_KEYS 200000

struct counted {
	struct row row;
	uint64_t key;
};

DEFINE_DESTROY(struct table, table_destroy)

static void check_bounds(const struct table *table, const uint32_t *truth, uint64_t total)
{
	bool *present __cleanup(free) = calloc(NR_KEYS, sizeof(*present));
	uint64_t sum = table->dropped;

	assert_non_null(present);
	for (uint32_t i = 0; i < table->used; i++) {
		const struct counted *row = table_row(table, i);

		assert_in_range(truth[row->key], row->row.count, row->row.count + row->row.error);
		assert_false(present[row->key]);
		present[row->key] = true;
		sum += row->row.count;
	}
	assert_int_equal(sum, total);
	for (uint32_t key = 0; key < NR_KEYS; key++)
		assert_true(present[key] || truth[key] <= table->floor);
}

TEST(frequent_keys_survive_a_flood_within_the_stated_error)
{
	uint32_t *truth __cleanup(free) = calloc(NR_KEYS, sizeof(*truth));
	struct table table __cleanup(table_destroy);
	unsigned short seed[3] = { 1, 2, 3 };
	const uint64_t total = 500000;

	assert_int_equal(table_init(&table, sizeof(struct counted), sizeof(uint64_t), 40 * 1000),
			 0);
	assert_non_null(truth);
	for (uint64_t i = 0; i < total; i++) {
		/* Ten keys take a tenth of it, and they are other keys in the second half. */
		uint64_t key = i % 10 ? (uint64_t)nrand48(seed) % NR_KEYS :
					i / 10 % 10 + 100 * (2 * i / total);

		table_count(&table, &key, 1);
		truth[key]++;
	}
	assert_true(table.used <= 1000 && table.dropped > 0);
	assert_true(table.floor < truth[0] && table.floor < truth[100]);
	check_bounds(&table, truth, total);
}

TEST(merged_windows_count_the_same_as_one_tally)
{
	struct tally_shape shape = { .depth = 2, .count_runs = true };
	struct tally *whole = tally_new(&shape, 1 << 20), *merged = tally_new(&shape, 1 << 20);
	struct tally *window = tally_new(&shape, 1 << 20);
	static struct snapshot snapshot = { .nr_branches = 3 };

	for (int i = 0; i < 60; i++) {
		struct group group = { { i % 2 } };

		for (int j = 0; j < 3; j++)
			snapshot.branches[j] =
				(struct branch){ i % 3 + j + 1, 9, .cycles = j, .mispredicted = !j,
						 .follows_older = j < 2 };
		tally_add(whole, &snapshot, &group);
		tally_add(window, &snapshot, &group);
		if (i % 7 == 3) {
			tally_merge(merged, window);
			tally_clear(window);
		}
	}
	assert_int_equal(merged->totals.branches, 180);
	assert_int_equal(merged->paths.used, 6);
	assert_memory_equal(merged->paths.rows, whole->paths.rows, 6 * whole->paths.row_size);
	assert_int_equal(merged->edges.used, 10);
	assert_memory_equal(merged->edges.rows, whole->edges.rows, 10 * whole->edges.row_size);
	assert_int_equal(merged->runs.used, 8);
	tally_free(whole);
	tally_free(merged);
	tally_free(window);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frequent_keys_survive_a_flood_within_the_stated_error),
		cmocka_unit_test(merged_windows_count_the_same_as_one_tally),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
