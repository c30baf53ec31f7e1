// SPDX-License-Identifier: GPL-2.0
/*
 * Snapshots shaped as Intel's and AMD's helpers give them. The shapes follow arch/x86/events: a
 * read fills a per-CPU array from the front, the software filter closes the gaps that it makes,
 * and the helper then copies out the array's full length, whatever that holds.
 */
#include "toy_kernel.h"

#include "normalise/steps.h"
#include "privileged/attach/recorder.h"
#include "recording/recording.h"

#define NR_PROBE 4
#define NR_REAL	 5

/* Newest first: the way into the helper, and before it the way to the drop. */
static const struct branch_record history[NR_PROBE + NR_REAL] = {
	RECORD(CALL, AT(PROGRAM, 0x40), AT(HELPER, 0)),
	RECORD(IND_CALL, AT(TRACE_RUN, 0x30), AT(PROGRAM, 0)),
	RECORD(UNCOND, AT(BPF_TRACE, 0x10), AT(TRACE_RUN, 0)),
	RECORD(CALL, AT(DROP, 0x20), AT(BPF_TRACE, 0)),
	RECORD(CALL, AT(RECEIVE, 0x90), AT(DROP, 0)),
	RECORD(COND, AT(RECEIVE, 0x30), AT(RECEIVE, 0x80)),
	RECORD(RET, AT(LOOKUP, 0x50), AT(RECEIVE, 0x25)),
	RECORD(COND, AT(LOOKUP, 0x10), AT(LOOKUP, 0x48)),
	RECORD(CALL, AT(RECEIVE, 0x20), AT(LOOKUP, 0)),
};

static const struct branch_record *const real = history + NR_PROBE;

struct cpu {
	size_t depth;
	struct branch_record entries[32];
};

/* What an earlier, longer read left behind: a loop somewhere else. */
static void leave_stale_records(struct cpu *cpu)
{
	for (size_t i = 0; i < cpu->depth; i++)
		cpu->entries[i] = RECORD(COND, AT(SPIN_LOCK, 0x30), AT(SPIN_LOCK, 0x10));
}

static void read_records(struct cpu *cpu, const struct branch_record *records, size_t count,
			 bool with_types)
{
	for (size_t i = 0; i < count; i++) {
		cpu->entries[i] = records[i];
		cpu->entries[i].type = with_types ? records[i].type : PERF_BR_UNKNOWN;
	}
}

static void check_comes_out_right(const struct cpu *cpu, bool with_types)
{
	struct toy toy __cleanup(toy_end) = toy_start(SOURCE_LBR, &tracepoint_kind, ANY_KERNEL);
	const struct report_trigger *report;

	toy_feed(&toy, cpu->entries, cpu->depth);
	report = toy_report(&toy);
	assert_int_equal(report->nr_paths, 1);
	assert_path(report->paths, real, NR_REAL);
	assert_int_equal(report->totals.probe_branches, NR_PROBE);
	assert_int_equal(report->totals.branches, NR_REAL);
	assert_int_equal(report->totals.by_type[BRANCH_COND], with_types ? 2 : 0);
	assert_int_equal(report->totals.by_type[BRANCH_UNKNOWN], with_types ? 0 : NR_REAL);
	assert_string_equal(report->paths[0].site, "udp_rcv+0x90");
}

TEST(zero_and_stale_tails_at_each_depth_with_and_without_types)
{
	for (int shape = 0; shape < 8; shape++) {
		struct cpu cpu = { .depth = shape & 1 ? 32 : 16 };

		if (shape & 2)
			leave_stale_records(&cpu);
		read_records(&cpu, history, ARRAY_SIZE(history), shape & 4);
		check_comes_out_right(&cpu, shape & 4);
	}
}

/* Closing a gap shifts the records down, and leaves the last one there twice. */
TEST(the_filters_leftovers_are_dropped)
{
	struct cpu cpu = { .depth = 16 };

	read_records(&cpu, history, ARRAY_SIZE(history), true);
	cpu.entries[ARRAY_SIZE(history)] = real[NR_REAL - 1];
	check_comes_out_right(&cpu, true);

	/* A last record that it struck out keeps its target, and old ones follow. */
	leave_stale_records(&cpu);
	read_records(&cpu, history, ARRAY_SIZE(history), true);
	cpu.entries[ARRAY_SIZE(history)].from = 0;
	check_comes_out_right(&cpu, true);
}

/* As in a fifth of the samples of a public Skylake recording. */
TEST(a_doubled_newest_record_does_not_end_the_history)
{
	struct cpu cpu = { .depth = 32, .entries = { history[0] } };

	memcpy(cpu.entries + 1, history, sizeof(history));
	check_comes_out_right(&cpu, true);
}

TEST(amds_wrong_path_records_are_dropped)
{
	struct branch_record wrong = RECORD(CALL, AT(RECEIVE, 0x38), AT(SPIN_LOCK, 0));
	struct cpu cpu = { .depth = 16 };
	size_t count = 0;

	wrong.spec = PERF_BR_SPEC_WRONG_PATH;
	leave_stale_records(&cpu);
	for (size_t i = 0; i < ARRAY_SIZE(history); i++) {
		if (i == 1 || i == NR_PROBE + 1)
			cpu.entries[count++] = wrong;
		cpu.entries[count] = history[i];
		cpu.entries[count++].spec = PERF_BR_SPEC_CORRECT_PATH;
	}
	check_comes_out_right(&cpu, true);
}

TEST(a_helper_with_nothing_to_give_makes_an_empty_hit)
{
	struct toy toy __cleanup(toy_end) = toy_start(SOURCE_LBR, &tracepoint_kind, ANY_KERNEL);
	struct cpu cpu = { .depth = 32 };

	toy_feed(&toy, cpu.entries, cpu.depth);
	assert_int_equal(toy_report(&toy)->hits[OUTCOME_EMPTY], 1);
	assert_int_equal(toy_report(&toy)->totals.snapshots, 0);
}

TEST(with_a_filter_a_stale_tail_shows_by_not_changing)
{
	struct toy toy __cleanup(toy_end) = toy_start(
		SOURCE_LBR, &tracepoint_kind, PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_KERNEL);
	const struct branch_record conditions[] = { real[1], real[3] };
	struct cpu cpu = { .depth = 16 };

	leave_stale_records(&cpu);
	toy_feed(&toy, cpu.entries, cpu.depth);
	read_records(&cpu, conditions, ARRAY_SIZE(conditions), true);
	toy_feed(&toy, cpu.entries, cpu.depth);
	toy_feed(&toy, cpu.entries, cpu.depth);

	assert_int_equal(toy_report(&toy)->nr_paths, 2);
	assert_int_equal(toy_report(&toy)->paths[0].count, 2);
	assert_path(toy_report(&toy)->paths, conditions, ARRAY_SIZE(conditions));
}

TEST(the_event_is_opened_as_both_drivers_need)
{
	struct perf_event_attr attr = recorder_attr(ANY_KERNEL);

	/* intel_pmu_hw_config() turns the LBR on for a counting event only without SAMPLE_READ. */
	assert_int_equal(attr.sample_type, PERF_SAMPLE_BRANCH_STACK);
	assert_int_equal(attr.sample_period, 0);
	/* amd_pmu_lbr_setup_filter() refuses NO_FLAGS and NO_CYCLES; neither driver types without this. */
	assert_int_equal(attr.branch_sample_type, ANY_KERNEL | PERF_SAMPLE_BRANCH_TYPE_SAVE);
	assert_int_equal(attr.type, PERF_TYPE_HARDWARE);
	assert_int_equal(attr.config, PERF_COUNT_HW_CPU_CYCLES);
}

TEST(the_self_test_tells_fresh_records_from_stale)
{
	struct branch_record loop = RECORD(COND, AT(PROGRAM, 0x28), AT(PROGRAM, 0x20)),
			     wrong = loop;
	struct branch_record records[16] = { history[0], loop, loop, loop, history[1] };

	assert_true(selftest_records_are_fresh(records, 16, 3));
	assert_false(selftest_records_are_fresh(records, 16, 2));
	assert_false(selftest_records_are_fresh(history, ARRAY_SIZE(history), 2));
	assert_false(selftest_records_are_fresh(records, 0, 2));

	wrong.spec = PERF_BR_SPEC_WRONG_PATH;
	records[1] = wrong;
	assert_true(selftest_records_are_fresh(records, 16, 2));
}

struct survival {
	struct snapshot_sink sink;
	struct lbr_state *history;
	uint64_t given;
	uint64_t kept;
};

static void count_survivors(struct snapshot_sink *sink, const struct stream *stream __maybe_unused,
			    const struct raw_snapshot *raw, struct snapshot *snapshot,
			    const struct group *group __maybe_unused)
{
	struct survival *survival = (struct survival *)sink;

	survival->given += snapshot->nr_branches;
	survival->kept += __builtin_popcountll(lbr_fresh_records(survival->history, raw, true));
}

/* No record in a sample is stale, so whatever the search for a stale tail cuts is its cost. */
TEST(records_from_real_silicon_are_not_taken_for_stale)
{
	static const char *const files[] = {
		"../shared/recordings/perf.data.branch-3.8",
		"../shared/recordings/perf.data.branch-4.14",
		"../shared/recordings/perf.data.branch_stack_spec",
		"../shared/recordings/propeller_sample_1.perfdata1",
	};

	if (access(files[0], R_OK))
		skip();
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		struct survival survival = { { count_survivors, NULL }, lbr_state_new(), 0, 0 };
		struct pipeline_options options = { .memory_limit = 64 << 20 };
		struct pipeline *pipeline __cleanup(pipeline_free) = NULL;
		struct error error;

		assert_int_equal(pipeline_new(&options, &pipeline, &error), 0);
		pipeline->sinks = &survival.sink;
		assert_int_equal(recording_load(pipeline,
						&(struct recording_options){ .path = files[i] },
						&error),
				 0);
		lbr_state_free(survival.history);
		print_message("%s: kept %lu of %lu\n", basename(files[i]), survival.kept,
			      survival.given);
		assert_true(survival.given && survival.kept >= survival.given * 9 / 10);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(zero_and_stale_tails_at_each_depth_with_and_without_types),
		cmocka_unit_test(the_filters_leftovers_are_dropped),
		cmocka_unit_test(a_doubled_newest_record_does_not_end_the_history),
		cmocka_unit_test(amds_wrong_path_records_are_dropped),
		cmocka_unit_test(a_helper_with_nothing_to_give_makes_an_empty_hit),
		cmocka_unit_test(with_a_filter_a_stale_tail_shows_by_not_changing),
		cmocka_unit_test(the_event_is_opened_as_both_drivers_need),
		cmocka_unit_test(the_self_test_tells_fresh_records_from_stale),
		cmocka_unit_test(records_from_real_silicon_are_not_taken_for_stale),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
