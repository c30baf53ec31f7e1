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

/* Edges are found by inline code, and moved by the table's own as its index grows. */
TEST(edges_that_differ_in_one_part_stay_apart_as_the_table_grows)
{
	struct tally *tally = tally_new(&(struct tally_shape){ .depth = 1 }, 64 << 20);
	static struct snapshot snapshot = { .nr_branches = 1 };
	const uint32_t nr_edges = 1 << 15;

	for (uint32_t i = 0; i < 3 * nr_edges; i++) {
		uint32_t n = i % nr_edges;

		snapshot.branches[0] = (struct branch){ n & 31, n >> 5 & 31, .type = n >> 10 & 7 };
		tally_add(tally, &snapshot, &(struct group){ { n >> 13 & 1, n >> 14 } });
	}
	assert_int_equal(tally->edges.used, nr_edges);
	for (uint32_t i = 0; i < nr_edges; i++) {
		const struct edge_row *edge = table_row(&tally->edges, i);

		assert_int_equal(edge->row.count, 3);
		assert_ptr_equal(table_find(&tally->edges, &edge->key), edge);
	}
	tally_free(tally);
}

static void add_history(struct tally *tally, uint64_t group, place_t newest, place_t oldest)
{
	static struct snapshot snapshot = { .nr_branches = 2 };

	snapshot.branches[0] = (struct branch){ .from = newest, .to = 9 };
	snapshot.branches[1] = (struct branch){ .from = oldest, .to = 9 };
	tally_add(tally, &snapshot, &(struct group){ { group } });
}

TEST(a_copy_is_whole_if_it_fits_and_else_keeps_the_frequent_rows)
{
	struct tally_shape shape = { .depth = 2, .history_steps = RECORD_MAX_BRANCHES };
	struct tally *tally = tally_new(&shape, 16 << 20), *copy;
	uint64_t counted = 0, highest = 0;

	for (int i = 0; i < 1000; i++)
		add_history(tally, 0, i % 2 ? 1 : i + 2, 1);
	copy = tally_copy(tally, 1 << 20);
	assert_true(tally_size(copy) <= 1 << 20);
	assert_int_equal(copy->paths.used, 501);
	assert_int_equal(copy->histories.used, 501);
	assert_memory_equal(copy->paths.rows, tally->paths.rows, 501 * tally->paths.row_size);
	tally_free(copy);

	copy = tally_copy(tally, 32 << 10);
	assert_true(tally_size(copy) <= 32 << 10);
	for (uint32_t i = 0; i < copy->paths.used; i++) {
		const struct row *row = table_row(&copy->paths, i);

		counted += row->count;
		highest = MAX(highest, row->count);
	}
	assert_true(copy->paths.dropped > 0);
	assert_int_equal(counted + copy->paths.dropped, 1000);
	assert_int_equal(highest, 500);
	tally_free(copy);
	tally_free(tally);
}

TEST(a_flood_of_unique_histories_keeps_its_shares_and_spares_a_rare_group)
{
	struct tally_shape shape = { .depth = 1, .history_steps = RECORD_MAX_BRANCHES };
	struct tally *tally = tally_new(&shape, 16 << 20);
	uint64_t counts[3] = {}, nr_rare = 0;

	/* Half are one history, and of the unique ones three in five end at place 2. */
	for (int i = 0; i < 200000; i++) {
		if (i < 5)
			add_history(tally, 1, 1, i + 1);
		add_history(tally, 0, i % 2 ? 1 : i % 10 < 6 ? 2 : 3, i % 2 ? 1 : i + 2);
	}
	for (uint32_t i = 0; i < tally->histories.used; i++) {
		struct history history = histories_get(&tally->histories, i);

		if (history.group.word[0])
			nr_rare += history.seen;
		else
			counts[history.from[0] - 1] += history.count;
	}
	assert_int_equal(nr_rare, 5);
	assert_int_equal(counts[0] + counts[1] + counts[2], 200000);
	assert_int_equal(counts[0], 100000);
	assert_in_range(counts[1], 54000, 66000);
	tally_free(tally);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frequent_keys_survive_a_flood_within_the_stated_error),
		cmocka_unit_test(merged_windows_count_the_same_as_one_tally),
		cmocka_unit_test(edges_that_differ_in_one_part_stay_apart_as_the_table_grows),
		cmocka_unit_test(a_copy_is_whole_if_it_fits_and_else_keeps_the_frequent_rows),
		cmocka_unit_test(
			a_flood_of_unique_histories_keeps_its_shares_and_spares_a_rare_group),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
