// SPDX-License-Identifier: GPL-2.0
/* Which object lay at an address, and when. */
#include "objects/mappings.h"
#include "unit.h"

#define PID    100
#define KERNEL 0xffff800000000000ULL

static int set_up(void **state)
{
	*state = mappings_new();
	return !*state;
}

static int tear_down(void **state)
{
	mappings_free(*state);
	return 0;
}

static void add(struct mappings *mappings, uint32_t pid, uint64_t time_ns, uint64_t start,
		uint64_t end, uint32_t object)
{
	struct mapping mapping = { start, end, 0, object };

	assert_int_equal(mappings_add(mappings, pid, time_ns, &mapping), 0);
}

static place_t place_at(struct mappings *mappings, uint32_t pid, uint64_t time_ns, uint64_t address)
{
	const struct mapping *found = mappings_find(mappings, pid, time_ns, address);

	return found ? place_make(found->object, address - found->start + found->offset) : 0;
}

static uint32_t object_at(struct mappings *mappings, uint32_t pid, uint64_t time_ns,
			  uint64_t address)
{
	return place_object(place_at(mappings, pid, time_ns, address));
}

TEST(every_process_sees_the_kernel_and_only_its_own_code)
{
	add(*state, PID_KERNEL, 0, KERNEL, KERNEL + 100, 2);
	add(*state, PID, 0, 10, 20, 3);
	assert_int_equal(object_at(*state, PID, 5, KERNEL + 99), 2);
	assert_int_equal(object_at(*state, 0, 5, KERNEL), 2);
	assert_int_equal(object_at(*state, PID, 5, KERNEL + 100), 0);
	assert_int_equal(object_at(*state, PID, 5, 10), 3);
	assert_int_equal(object_at(*state, PID + 4096, 5, 10), 0);
}

/* The model paints each address with its place, and keeps a picture of every moment. */
TEST(random_overlaps_agree_with_a_model_at_every_moment)
{
	enum {
		SPACE = 200,
		MOMENTS = 300
	};
	static place_t model[MOMENTS][SPACE];
	unsigned int seed = 1;

	for (uint32_t time = 1; time < MOMENTS; time++) {
		uint64_t start = rand_r(&seed) % SPACE, size = 1 + rand_r(&seed) % 40;
		uint64_t end = MIN(start + size, SPACE);

		if (time % 97 == 0) {
			assert_int_equal(mappings_exec(*state, PID, time), 0);
			continue;
		}
		add(*state, PID, time, start, end, time + 1);
		for (uint64_t at = 0; at < SPACE; at++)
			model[time][at] = at >= start && at < end ?
						  place_make(time + 1, at - start) :
						  model[time - 1][at];
	}
	for (uint32_t time = 0; time < MOMENTS; time++)
		for (uint64_t at = 0; at < SPACE; at++)
			assert_int_equal(place_at(*state, PID, time, at), model[time][at]);
}

TEST(a_child_has_a_copy_and_a_reused_pid_starts_afresh)
{
	add(*state, PID, 1, 10, 20, 2);
	add(*state, PID + 1, 1, 30, 40, 3);
	mappings_exit(*state, PID + 1, 2);
	assert_int_equal(mappings_fork(*state, PID, PID + 1, 5), 0);
	add(*state, PID, 6, 10, 20, 4);
	assert_int_equal(object_at(*state, PID + 1, 7, 10), 2);
	assert_int_equal(object_at(*state, PID + 1, 7, 30), 0);
	assert_int_equal(object_at(*state, PID + 1, 2, 30), 3);
	assert_int_equal(object_at(*state, PID + 1, 2, 10), 0);

	add(*state, PID, 2 * MAPPINGS_KEEP_NS, 50, 60, 5);
	assert_int_equal(object_at(*state, PID + 1, 2 * MAPPINGS_KEEP_NS, 10), 2);
}

TEST(an_exited_process_is_kept_for_a_while)
{
	add(*state, PID, 1, 10, 20, 2);
	mappings_exit(*state, PID, 2);
	add(*state, PID + 1, MAPPINGS_KEEP_NS, 10, 20, 3);
	assert_int_equal(object_at(*state, PID, 3, 10), 2);
	add(*state, PID + 1, MAPPINGS_KEEP_NS + 2, 10, 20, 3);
	assert_int_equal(object_at(*state, PID, 3, 10), 0);
}

TEST(a_cut_shortens_or_removes)
{
	add(*state, PID_KERNEL, 1, KERNEL, KERNEL + 100, 2);
	add(*state, PID_KERNEL, 1, KERNEL + 200, KERNEL + 300, 3);
	assert_int_equal(mappings_next_start(*state, PID_KERNEL, KERNEL), KERNEL + 200);
	mappings_cut(*state, PID_KERNEL, 5, KERNEL + 50);
	mappings_cut(*state, PID_KERNEL, 5, KERNEL + 200);
	assert_int_equal(object_at(*state, 0, 5, KERNEL + 49), 2);
	assert_int_equal(object_at(*state, 0, 5, KERNEL + 50), 0);
	assert_int_equal(object_at(*state, 0, 5, KERNEL + 250), 0);
	assert_int_equal(object_at(*state, 0, 4, KERNEL + 250), 3);
	assert_int_equal(mappings_next_start(*state, PID_KERNEL, KERNEL), UINT64_MAX);
}

TEST(a_list_from_proc_yields_to_later_changes)
{
	const struct mapping read[] = { { 10, 20, 0, 5 }, { 30, 40, 0, 6 } };
	struct mapping_list list = { PID, 2, 5, ARRAY_SIZE(read), read };

	add(*state, PID, 1, 50, 60, 2);
	add(*state, PID, 6, 30, 40, 3);
	assert_int_equal(mappings_restore(*state, &list), 0);
	assert_int_equal(object_at(*state, PID, 3, 10), 5);
	assert_int_equal(object_at(*state, PID, 7, 30), 3);
	assert_int_equal(object_at(*state, PID, 7, 50), 0);

	assert_int_equal(mappings_exec(*state, PID, 8), 0);
	assert_int_equal(mappings_restore(*state, &list), 0);
	assert_int_equal(object_at(*state, PID, 9, 10), 0);
}

static bool only_pid_runs(uint32_t pid)
{
	return pid == PID;
}

static void remember(void *context, const struct process_mapping *seen)
{
	((struct process_mapping *)context)[seen->mapping.object] = *seen;
}

TEST(a_sweep_shows_what_is_mapped_or_was_used)
{
	struct process_mapping seen[5] = {};
	struct sweeper sweeper = { seen, only_pid_runs, remember };

	add(*state, PID, 1, 10, 20, 2);
	assert_int_equal(mappings_fork(*state, PID, PID + 1, 2), 0);
	add(*state, PID + 1, 3, 30, 40, 3);
	add(*state, PID + 1, 3, 50, 60, 4);
	mappings_set_sweeper(*state, &sweeper);
	assert_int_equal(object_at(*state, PID + 1, 4, 30), 3);

	assert_int_equal(mappings_sweep(*state, 5), 4);
	assert_true(seen[2].pids[0] == PID && !seen[2].was_used);
	assert_true(seen[3].pids[1] == PID && seen[3].was_used);
	assert_int_equal(seen[4].pids[0], 0);
	assert_int_equal(mappings_sweep(*state, 5 + MAPPINGS_KEEP_NS), 1);
}

TEST(limits_hold_and_are_counted)
{
	struct table_usage usage[MAPPINGS_NR_TABLES];

	for (uint64_t i = 0; i < MAPPINGS_MAX_PER_PROCESS; i++)
		add(*state, 1, 1, i, i + 1, 2);
	assert_int_equal(mappings_add(*state, 1, 1, &(struct mapping){ KERNEL, KERNEL + 1, 0, 2 }),
			 -ENOSPC);
	for (uint64_t time = 1; time < 5 * MAPPINGS_MAX_PAST; time++)
		add(*state, 2, time, 0, 1, 2);
	for (uint32_t pid = 3; pid <= MAPPINGS_MAX_PROCESSES; pid++)
		assert_int_equal(mappings_exec(*state, pid, 1), 0);
	assert_int_equal(mappings_exec(*state, MAPPINGS_MAX_PROCESSES + 1, 1), -ENOSPC);

	mappings_usage(*state, usage);
	assert_true(usage[0].used <= MAPPINGS_MAX_PER_PROCESS + MAPPINGS_MAX_PAST + 1);
	assert_int_equal(usage[0].overflow, 1);
	assert_int_equal(usage[1].overflow, 1);

	/* One that has exited makes room at once. */
	mappings_exit(*state, 3, 1);
	assert_int_equal(mappings_exec(*state, MAPPINGS_MAX_PROCESSES + 1, 1), 0);
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(every_process_sees_the_kernel_and_only_its_own_code),
		CASE(random_overlaps_agree_with_a_model_at_every_moment),
		CASE(a_child_has_a_copy_and_a_reused_pid_starts_afresh),
		CASE(an_exited_process_is_kept_for_a_while),
		CASE(a_cut_shortens_or_removes),
		CASE(a_list_from_proc_yields_to_later_changes),
		CASE(a_sweep_shows_what_is_mapped_or_was_used),
		CASE(limits_hold_and_are_counted),
	};

	return cmocka_run_group_tests_name("mappings", tests, NULL, NULL);
}
