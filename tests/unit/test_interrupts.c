// SPDX-License-Identifier: GPL-2.0
/* Interrupts among a path's branches. Every list of records is newest first. */
#include "toy_kernel.h"

#include "report/periods.h"

#define NEWEST	      RECORD(CALL, AT(RECEIVE, 0x90), AT(DROP, 0))
#define MIDDLE	      RECORD(RET, AT(LOOKUP, 0x50), AT(RECEIVE, 0x80))
#define OLDEST	      RECORD(COND, AT(LOOKUP, 0x10), AT(LOOKUP, 0x40))
#define OTHER_OLDEST  RECORD(COND, AT(LOOKUP, 0x20), AT(LOOKUP, 0x40))
#define RESUME(where) RECORD(ERET, AT(VECTORS, 0x900), where)
#define HANDLER                                               \
	RECORD(RET, AT(SPIN_LOCK, 0x20), AT(VECTORS, 0x8f0)), \
		RECORD(CALL, AT(VECTORS, 0x8ec), AT(SPIN_LOCK, 0))
#define STRIKE(where)	 RECORD(IRQ, where, AT(VECTORS, 0x280))
#define INTERRUPT(where) RESUME(where), HANDLER, STRIKE(where)

static struct toy start(void)
{
	struct toy toy = toy_start(SOURCE_BRBE, &sample_kind, ANY_KERNEL);
	struct tally_shape shape = { .depth = 3, .history_steps = RECORD_MAX_BRANCHES };

	tally_free(toy.stream->tally);
	toy.stream->tally = tally_new(&shape, 1 << 20);
	return toy;
}

TEST(a_whole_interrupt_leaves_the_path_and_the_history_as_they_were)
{
	struct toy toy __cleanup(toy_end) = start();

	FEED(&toy, NEWEST, MIDDLE, OLDEST);
	FEED(&toy, NEWEST, INTERRUPT(AT(RECEIVE, 0x88)), MIDDLE, OLDEST);
	FEED(&toy, NEWEST, MIDDLE, RESUME(AT(LOOKUP, 0x44)), INTERRUPT(AT(VECTORS, 0x8f4)), HANDLER,
	     STRIKE(AT(LOOKUP, 0x44)), OLDEST);
	ASSERT_ONLY_PATH(&toy, NEWEST, MIDDLE, OLDEST);
	assert_int_equal(toy_report(&toy)->paths[0].mended, 0);
	assert_int_equal(toy_report(&toy)->totals.branches, 3 + 7 + 11);
	assert_int_equal(toy.stream->tally->histories.used, 1);
}

TEST(a_cut_path_is_counted_with_the_only_one_that_it_fits)
{
	struct toy toy __cleanup(toy_end) = start();

	FEED(&toy, NEWEST, RESUME(AT(RECEIVE, 0x88)), HANDLER);
	FEED(&toy, NEWEST, MIDDLE, OLDEST);
	FEED(&toy, NEWEST, MIDDLE, RESUME(AT(LOOKUP, 0x44)), HANDLER);
	FEED(&toy, RESUME(AT(DROP, 0x4)), HANDLER);
	ASSERT_ONLY_PATH(&toy, NEWEST, MIDDLE, OLDEST);
	assert_int_equal(toy_report(&toy)->paths[0].count, 4);
	assert_int_equal(toy_report(&toy)->paths[0].mended, 3);
	assert_false(toy_report(&toy)->paths[0].interrupted);
}

TEST(cut_paths_that_fit_two_share_one_row_that_says_so)
{
	const struct branch_record agreed[] = { NEWEST, MIDDLE };
	struct toy toy __cleanup(toy_end) = start();
	const struct report_trigger *report;

	FEED(&toy, NEWEST, MIDDLE, OLDEST);
	FEED(&toy, NEWEST, MIDDLE, OTHER_OLDEST);
	FEED(&toy, NEWEST, RESUME(AT(RECEIVE, 0x88)), HANDLER);
	FEED(&toy, NEWEST, MIDDLE, RESUME(AT(LOOKUP, 0x44)), HANDLER);
	FEED(&toy, RESUME(AT(DROP, 0x4)), HANDLER);
	report = toy_report(&toy);
	assert_int_equal(report->nr_paths, 3);
	assert_path(&report->paths[0], agreed, 2);
	assert_true(report->paths[0].interrupted);
	assert_int_equal(report->paths[0].count, 3);
	assert_int_equal(report->paths[0].mended, 2);
}

TEST(a_cut_path_that_fits_none_gains_nothing)
{
	struct toy toy __cleanup(toy_end) = start();

	FEED(&toy, RESUME(AT(DROP, 0x4)), HANDLER);
	assert_string_equal(toy_report(&toy)->paths[0].site, "[interrupted]");
	assert_int_equal(toy_report(&toy)->paths[0].nr_branches, 0);
}

TEST(an_interrupt_that_struck_a_probe_cuts_the_path_too)
{
	struct toy toy __cleanup(toy_end) = start();

	FEED(&toy, NEWEST, MIDDLE, OLDEST);
	FEED(&toy, NEWEST, MIDDLE, RECORD(IND_CALL, AT(TRAMPOLINE, 0x40), AT(LOOKUP, 0x8)),
	     RECORD(RET, AT(PROG_ENTER, 0x10), AT(TRAMPOLINE, 0x30)), RESUME(AT(PROG_ENTER, 0)),
	     HANDLER);
	ASSERT_ONLY_PATH(&toy, NEWEST, MIDDLE, OLDEST);
	assert_int_equal(toy_report(&toy)->paths[0].mended, 1);
}

TEST(a_hit_in_a_handler_does_not_depend_on_what_was_interrupted)
{
	struct toy toy __cleanup(toy_end) = start();

	FEED(&toy, HANDLER, STRIKE(AT(RECEIVE, 0x88)), MIDDLE);
	FEED(&toy, HANDLER, STRIKE(AT(LOOKUP, 0x44)), OLDEST);
	ASSERT_ONLY_PATH(&toy, HANDLER);
	assert_false(toy_report(&toy)->paths[0].interrupted);
}

TEST(an_exception_that_returns_elsewhere_is_part_of_the_path)
{
	struct toy toy __cleanup(toy_end) = start();

	FEED(&toy, NEWEST, RESUME(AT(RECEIVE, 0x88)), STRIKE(AT(LOOKUP, 0x44)), OLDEST);
	ASSERT_ONLY_PATH(&toy, NEWEST, RESUME(AT(RECEIVE, 0x88)), STRIKE(AT(LOOKUP, 0x44)));
}

/* As the daemon does a few times a second. */
static void seal(struct stream *stream)
{
	struct mark now = { .ns = stream->past->sealed.ns + NS_PER_SEC };

	memcpy(now.hits, stream->hits, sizeof(now.hits));
	assert_int_equal(tally_mend(stream->tally, stream->total), 0);
	tally_merge(stream->total, stream->tally);
	assert_int_equal(past_add(stream->past, stream->tally, &now, UINT64_MAX), 0);
}

TEST(totals_and_windows_agree_on_a_cut_path_that_came_first)
{
	struct toy toy __cleanup(toy_end) = start();
	struct report *window __cleanup(report_free) = NULL;
	struct stream *stream = toy.stream;

	stream->total = tally_new(&stream->tally->shape, 1 << 20);
	stream->past = past_new(0);
	FEED(&toy, NEWEST, RESUME(AT(RECEIVE, 0x88)), HANDLER);
	seal(stream);
	FEED(&toy, NEWEST, MIDDLE, OLDEST);
	seal(stream);
	ASSERT_ONLY_PATH(&toy, NEWEST, MIDDLE, OLDEST);
	assert_int_equal(report_window(toy.pipeline, &stream, 1, 60, &window), 0);
	assert_int_equal(window->triggers->nr_paths, 1);
	assert_int_equal(window->triggers->paths->id, toy.report->triggers->paths->id);

	/* Having been asked for must not settle it: now it fits two. */
	FEED(&toy, NEWEST, MIDDLE, OTHER_OLDEST);
	seal(stream);
	assert_int_equal(toy_report(&toy)->nr_paths, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_whole_interrupt_leaves_the_path_and_the_history_as_they_were),
		cmocka_unit_test(a_cut_path_is_counted_with_the_only_one_that_it_fits),
		cmocka_unit_test(cut_paths_that_fit_two_share_one_row_that_says_so),
		cmocka_unit_test(a_cut_path_that_fits_none_gains_nothing),
		cmocka_unit_test(an_interrupt_that_struck_a_probe_cuts_the_path_too),
		cmocka_unit_test(a_hit_in_a_handler_does_not_depend_on_what_was_interrupted),
		cmocka_unit_test(an_exception_that_returns_elsewhere_is_part_of_the_path),
		cmocka_unit_test(totals_and_windows_agree_on_a_cut_path_that_came_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
