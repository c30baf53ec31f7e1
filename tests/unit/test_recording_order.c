// SPDX-License-Identifier: GPL-2.0
/* Time ordering, against rings that are drained as perf drains them. */
#include "recording/records.h"
#include "unit.h"

#define NR_RECORDS 20000

/* Each record is one of these bytes, so that its address tells which it is. */
static const char records[NR_RECORDS];

static size_t expect_in_order(struct order *order, size_t next)
{
	const struct timed_record *released;
	size_t count = order_end_round(order, &released);

	for (size_t i = 0; i < count; i++)
		assert_ptr_equal(released[i].bytes, &records[next++]);
	return next;
}

static void check_rings(size_t nr_rings)
{
	static unsigned char ring_of[NR_RECORDS];
	size_t drained[256] = {}, now = 0, next = 0, rounds_left = 2;
	struct order order = {};

	/* Record N happens at time N + 1, and time goes on while the rings are read in turn. */
	srand(nr_rings);
	for (size_t i = 0; i < NR_RECORDS; i++)
		ring_of[i] = rand() % nr_rings;
	while (now < NR_RECORDS || rounds_left--) {
		for (size_t ring = 0; ring < nr_rings; ring++) {
			now += rand() % 50;
			for (size_t *i = &drained[ring]; *i < MIN(now, NR_RECORDS); ++*i)
				if (ring_of[*i] == ring)
					assert_int_equal(order_add(&order, *i + 1, &records[*i]),
							 0);
		}
		next = expect_in_order(&order, next);
		assert_true(order.count - order.nr_released <= 2 * 50 * nr_rings);
	}
	assert_int_equal(next, NR_RECORDS);
	order_destroy(&order);
}

TEST(records_come_out_in_time_order_and_few_wait)
{
	check_rings(1);
	check_rings(3);
	check_rings(64);
}

TEST(records_of_one_time_keep_their_order)
{
	static const size_t arrival[] = { 3, 0, 4, 1, 5, 2 };
	struct order order = {};

	for (size_t i = 0; i < ARRAY_SIZE(arrival); i++)
		assert_int_equal(order_add(&order, 1 + arrival[i] / 3, &records[arrival[i]]), 0);
	assert_int_equal(expect_in_order(&order, 0), 0);
	assert_int_equal(expect_in_order(&order, 0), ARRAY_SIZE(arrival));
	order_destroy(&order);
}

/* The reader reuses a record's memory on the strength of this. */
TEST(no_record_waits_past_the_next_round)
{
	struct order order = {};

	assert_int_equal(order_add(&order, UINT64_MAX - 1, &records[1]), 0);
	assert_int_equal(expect_in_order(&order, 0), 0);
	assert_int_equal(order_add(&order, 5, &records[0]), 0);
	assert_int_equal(expect_in_order(&order, 0), 2);
	order_destroy(&order);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_come_out_in_time_order_and_few_wait),
		cmocka_unit_test(records_of_one_time_keep_their_order),
		cmocka_unit_test(no_record_waits_past_the_next_round),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
