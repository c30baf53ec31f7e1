// SPDX-License-Identifier: GPL-2.0
/*
 * Finds out by trial what this host's branch recorders can do. Nothing short of a trial will do:
 * the helper says -ENOENT alike for "unsupported" and "empty", and on x86 it hands out old records
 * as if they were new.
 */
#include <bpf/bpf.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "capture/recorder.h"
#include "normalise/perf_abi.h"

#include "selftest.skel.h"

/* An interrupt can land inside the test's few instructions, but hardly every time. */
#define SELFTEST_ATTEMPTS 10

DEFINE_CLEANUP(struct selftest_bpf *, selftest_bpf__destroy)

bool selftest_records_are_fresh(const struct branch_record *records, size_t count, size_t turns)
{
	const struct branch_record *loop = NULL;
	size_t seen = 0;

	for (size_t i = 0; i < count && (records[i].from || records[i].to); i++) {
		const struct branch_record *record = &records[i];
		/* The loop is a decrement and a test, so its branch goes back a few bytes. */
		bool is_short_loop = record->from - record->to - 1 < 32;

		if (record->spec == SPEC_WRONG_PATH)
			continue;
		if (!loop && is_short_loop)
			loop = record;
		if (loop && (record->from != loop->from || record->to != loop->to))
			break;
		seen += !!loop;
	}
	return seen == turns;
}

/* Returns how many records the helper gave. */
static int run_selftest(struct selftest_bpf *selftest, int cpu, uint64_t turns)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &turns, .ctx_size_in = sizeof(turns),
		    .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

	memset(selftest->bss->records, 0, sizeof(selftest->bss->records));
	if (bpf_prog_test_run_opts(bpf_program__fd(selftest->progs.brbed_selftest), &options))
		return 0;
	return MAX((int)options.retval, 0) / sizeof(struct branch_record);
}

enum verdict {
	GAVE_NOTHING,
	GAVE_STALE,
	GAVE_FRESH
};

/* Two different lengths of loop, so that no single old snapshot can pass for both. */
static enum verdict test_cpu(struct selftest_bpf *selftest, int cpu)
{
	enum verdict verdict = GAVE_NOTHING;
	uint64_t turns = 2;

	for (int attempt = 0; attempt < SELFTEST_ATTEMPTS; attempt++) {
		int count = run_selftest(selftest, cpu, turns);

		if (count)
			verdict = GAVE_STALE;
		if (selftest_records_are_fresh(selftest->bss->records, count, turns) && ++turns > 3)
			return GAVE_FRESH;
	}
	return verdict;
}

static __printf(3, 4) void conclude(struct recorder_support *support, enum recorder_level level,
				    const char *format, ...)
{
	va_list args;

	support->level = level;
	va_start(args, format);
	vsnprintf(support->reason, sizeof(support->reason), format, args);
	va_end(args);
}

static void conclude_denied(struct recorder_support *support, int err, const struct error *error)
{
	support->shortage = is_shortage(err) ? err : 0;
	conclude(support, RECORDER_DENIED, "%.1000s", error->text);
}

static void conclude_no_hook(struct recorder_support *support)
{
	conclude(
		support, RECORDER_SAMPLES,
		"the CPU records branches, but this kernel has no snapshot hook for bpf_get_branch_snapshot(); %s. sample: triggers work without it",
		SOURCE_OF_THIS_CPU == SOURCE_BRBE ?
			"build the kernel with brbed's patch (docs/kernel.md)" :
			"that takes Intel's LBR, or AMD's LbrExtV2 (Zen 4) with Linux 6.10 or later");
}

static void test_helper(struct recorder_support *support, const struct cpu_mask *cpus)
{
	struct selftest_bpf *selftest __cleanup(selftest_bpf__destroy) =
		selftest_bpf__open_and_load();
	struct error error;

	if (!selftest) {
		conclude_denied(support, host_explain_bpf(-errno, "load the self-test", &error),
				&error);
		return;
	}
	for (int cpu = 0; cpu < HOST_MAX_CPUS; cpu++) {
		enum verdict verdict =
			cpu_mask_has(cpus, cpu) ? test_cpu(selftest, cpu) : GAVE_FRESH;

		if (verdict == GAVE_NOTHING) {
			conclude_no_hook(support);
			return;
		}
		if (verdict == GAVE_STALE) {
			conclude(
				support, RECORDER_SAMPLES,
				"the snapshot helper gave stale records on CPU %d, and cannot be trusted; stop other users of the recorder, such as perf --call-graph lbr, or update the kernel",
				cpu);
			return;
		}
	}
	conclude(
		support, RECORDER_SNAPSHOTS,
		"the self-test got fresh branch records from bpf_get_branch_snapshot() on %u CPU%s",
		cpu_mask_count(cpus), cpu_mask_count(cpus) == 1 ? "" : "s");
}

int recorder_arm(uint32_t filter, struct cpu_events **events, struct error *error)
{
	struct perf_event_attr attr = recorder_attr(filter);
	int err = cpu_events_open(&attr, -1, events);

	if (err == -EBUSY)
		return error_set(
			error, err,
			"cannot arm the branch recorders: other perf users hold every counter, or record with a filter that conflicts; stop one of them");
	if (err == -EOPNOTSUPP || err == -EINVAL)
		return error_set(
			error, -EOPNOTSUPP,
			"cannot arm the branch recorders: this CPU does not offer that branch filter on a counting event, as AMD's before Zen 4 do not; try --branches any, or --source callstack");
	return err ? host_explain_perf(err, "arm the branch recorders", error) : 0;
}

static uint32_t fewest_records(const struct pmus *pmus)
{
	uint32_t fewest = 0;

	for (size_t i = 0; i < pmus->count; i++)
		if (pmus->all[i].records && (!fewest || pmus->all[i].records < fewest))
			fewest = pmus->all[i].records;
	return fewest;
}

/* What can be told without opening an event. Returns whether it is safe and useful to go on. */
static bool examine_hardware(bool allow_unsafe_kernel, struct recorder_support *support)
{
	struct utsname system;
	struct error error;
	struct pmus pmus;
	int err = host_pmus(&pmus);

	uname(&system);
	support->records = fewest_records(&pmus);
	if (err)
		conclude_denied(support, host_explain_perf(err, "list the PMUs", &error), &error);
	else if (!pmus.count)
		conclude(
			support, RECORDER_NO_PMU,
			"this machine has no PMU (performance monitor), as is usual in a virtual machine; branch history needs bare metal, or a hypervisor that passes the PMU through");
	else if (!support->records)
		conclude(
			support, RECORDER_ABSENT, "the PMU %s has no branch recorder; it takes %s",
			pmus.all[0].name,
			SOURCE_OF_THIS_CPU == SOURCE_BRBE ?
				"a CPU with BRBE on bare metal, firmware that allows it, and Linux 6.17 or later with CONFIG_ARM64_BRBE" :
				"Intel's LBR or AMD's LbrExtV2, which most hypervisors hide");
	else if (SOURCE_OF_THIS_CPU == SOURCE_BRBE && !allow_unsafe_kernel &&
		 release_oopses_when_armed(system.release))
		conclude(
			support, RECORDER_UNSAFE,
			"Linux %s is known to oops once BRBE is armed on a whole CPU; use 6.18.55, 7.2.9 or later, or pass --allow-unsafe-kernel if commit 36bb85cf36ca has been backported",
			system.release);
	else
		return true;
	return false;
}

void recorder_examine(bool allow_unsafe_kernel, struct recorder_support *support)
{
	struct cpu_events *events __cleanup(cpu_events_close) = NULL;
	struct error error;
	int err;

	*support = (struct recorder_support){};
	if (!examine_hardware(allow_unsafe_kernel, support))
		return;
	err = recorder_arm(PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_KERNEL, &events, &error);
	if (err)
		conclude_denied(support, err, &error);
	else
		test_helper(support, cpu_events_live(events));
}
