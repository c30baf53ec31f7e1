// SPDX-License-Identifier: GPL-2.0
/*
 * Finds out by trial what this host's branch recorders can do. Nothing short of a trial will do:
 * the helper says -ENOENT alike for "unsupported" and "empty", and on x86 it hands out old records
 * as if they were new.
 */
#include <bpf/bpf.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "perf/branches.h"
#include "privileged/attach/recorder.h"

#include "selftest.skel.h"

/* An interrupt can land inside the test's few instructions, but hardly every time. */
#define SELFTEST_ATTEMPTS 10

#define CURE_FOR_BRBE                                                                         \
	"brbed's module adds one with no reboot, from a package that `make deb` builds: run " \
	"`apt install ./brbed-dkms_*.deb linux-headers-$(uname -r) && modprobe " KFUNC_MODULE \
	"`, and reload brbed if it is running (docs/module.md)"
#define CURE_FOR_LBR "that takes Intel's LBR, or AMD's LbrExtV2 (Zen 4) with Linux 6.10 or later"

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

/* One program, and the memory that it writes to. */
struct selftest {
	int program_fd;
	struct branch_record *records;
};

/* Returns how many records the hook gave. */
static int run_selftest(const struct selftest *selftest, int cpu, uint64_t turns)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &turns, .ctx_size_in = sizeof(turns),
		    .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

	memset(selftest->records, 0, RECORD_MAX_BRANCHES * sizeof(*selftest->records));
	if (bpf_prog_test_run_opts(selftest->program_fd, &options))
		return 0;
	return MAX((int)options.retval, 0) / sizeof(struct branch_record);
}

enum selftest_result {
	GAVE_NOTHING,
	GAVE_STALE,
	GAVE_FRESH
};

/* Two different lengths of loop, so that no single old snapshot can pass for both. */
static enum selftest_result test_cpu(const struct selftest *selftest, int cpu)
{
	enum selftest_result result = GAVE_NOTHING;
	uint64_t turns = 2;

	for (int attempt = 0; attempt < SELFTEST_ATTEMPTS; attempt++) {
		int count = run_selftest(selftest, cpu, turns);

		if (count)
			result = GAVE_STALE;
		if (selftest_records_are_fresh(selftest->records, count, turns) && ++turns > 3)
			return GAVE_FRESH;
	}
	return result;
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

static void conclude_no_hook(struct recorder_support *support, const char *cure)
{
	conclude(
		support, RECORDER_SAMPLES,
		"the CPU records branches, but this kernel has no snapshot hook for bpf_get_branch_snapshot(); %.800s. sample: triggers work without it",
		cure);
}

/* Returns false, with no conclusion, if some CPU gave nothing. */
static bool test_hook(struct recorder_support *support, enum snapshot_hook hook,
		      const struct selftest *selftest, const struct cpu_mask *cpus)
{
	const char *name = hook == HOOK_KFUNC ? "the kfunc " KFUNC_NAME
						"() of module " KFUNC_MODULE :
						"the helper bpf_get_branch_snapshot()";

	for (int cpu = 0; cpu < HOST_MAX_CPUS; cpu++) {
		enum selftest_result result =
			cpu_mask_has(cpus, cpu) ? test_cpu(selftest, cpu) : GAVE_FRESH;

		if (result == GAVE_NOTHING)
			return false;
		if (result == GAVE_STALE) {
			conclude(
				support, RECORDER_SAMPLES,
				"%s gave stale records on CPU %d, and cannot be trusted; stop other users of the recorder, such as perf --call-graph lbr, or update the kernel",
				name, cpu);
			return true;
		}
	}
	support->hook = hook;
	conclude(support, RECORDER_SNAPSHOTS,
		 "the self-test got fresh branch records from %s on %u CPU%s", name,
		 cpu_mask_count(cpus), cpu_mask_count(cpus) == 1 ? "" : "s");
	return true;
}

/* Loads a copy of @program, which is loaded already and so has its maps filled in. */
static int load_with_kfunc(const struct bpf_program *program, const struct kfunc *kfunc,
			   struct error *error)
{
	size_t count = bpf_program__insn_cnt(program);
	struct bpf_insn *insns __cleanup(free) = calloc(count, sizeof(*insns));
	struct kfunc_fds fds __cleanup(kfunc_fds_close) = {};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .fd_array = fds.array);
	int err, fd;

	if (!insns)
		return error_no_memory(error);
	memcpy(insns, bpf_program__insns(program), count * sizeof(*insns));
	err = kfunc_redirect(kfunc, insns, count, &fds, error);
	if (err)
		return err;
	fd = bpf_prog_load(bpf_program__type(program), bpf_program__name(program), "GPL", insns,
			   count, &options);
	return fd < 0 ? host_explain_bpf(fd, "load a program that calls its kfunc", error) : fd;
}

static void test_kfunc(struct recorder_support *support, struct selftest_bpf *skeleton,
		       const struct cpu_mask *cpus)
{
	struct kfunc kfunc;
	struct error error;
	int fd __cleanup(close) =
		kfunc_find(&kfunc, &error) ?:
			load_with_kfunc(skeleton->progs.brbed_selftest, &kfunc, &error);

	if (fd < 0) {
		support->shortage = is_shortage(fd) ? fd : 0;
		error_prefix(&error, "module " KFUNC_MODULE " is loaded but cannot be used");
		conclude_no_hook(support, error.text);
	} else if (!test_hook(support, HOOK_KFUNC, &(struct selftest){ fd, skeleton->bss->records },
			      cpus)) {
		conclude_no_hook(support, "module " KFUNC_MODULE
					  " is loaded, but its kfunc gave no records either");
	}
	if (support->hook == HOOK_KFUNC)
		support->kfunc = kfunc;
}

static void test_hooks(struct recorder_support *support, const struct cpu_mask *cpus)
{
	struct selftest_bpf *skeleton __cleanup(selftest_bpf__destroy) =
		selftest_bpf__open_and_load();
	struct selftest helper;
	struct error error;

	if (!skeleton) {
		conclude_denied(support, host_explain_bpf(-errno, "load the self-test", &error),
				&error);
		return;
	}
	helper = (struct selftest){ bpf_program__fd(skeleton->progs.brbed_selftest),
				    skeleton->bss->records };
	if (test_hook(support, HOOK_HELPER, &helper, cpus))
		return;
	if (support->module_load)
		test_kfunc(support, skeleton, cpus);
	else
		conclude_no_hook(support,
				 SOURCE_OF_THIS_CPU == SOURCE_BRBE ? CURE_FOR_BRBE : CURE_FOR_LBR);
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

static void conclude_unsafe(struct recorder_support *support, const char *release)
{
	bool oopses = release_oopses_when_armed(release);

	conclude(
		support, RECORDER_UNSAFE,
		"Linux %s is known to %s once BRBE is armed on a whole CPU; use 6.18.55, 7.2.9 or later, or pass --allow-unsafe-kernel if commit %s has been backported",
		release, oopses ? "oops" : "leak records from one task to the next",
		oopses ? "36bb85cf36ca" : "3d8d74100954");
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
	support->leaks = release_leaks_records(system.release);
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
	else if (SOURCE_OF_THIS_CPU == SOURCE_BRBE && !allow_unsafe_kernel && support->leaks)
		conclude_unsafe(support, system.release);
	else
		return true;
	return false;
}

void recorder_examine(bool allow_unsafe_kernel, struct recorder_support *support)
{
	struct cpu_events *events __cleanup(cpu_events_close) = NULL;
	struct error error;
	int err;

	*support = (struct recorder_support){ .module_load = host_module_load(KFUNC_MODULE) };
	if (!examine_hardware(allow_unsafe_kernel, support))
		return;
	err = recorder_arm(PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_KERNEL, &events, &error);
	if (err)
		conclude_denied(support, err, &error);
	else
		test_hooks(support, cpu_events_live(events));
	if (support->level >= RECORDER_SAMPLES && support->leaks)
		text_append(
			support->reason, sizeof(support->reason),
			". This release can give a task that has perf events of its own another task's records, so the hits of such tasks are empty");
}

bool recorder_may_have_changed(const struct recorder_support *support)
{
	if (support->level <= RECORDER_DENIED)
		return support->level == RECORDER_DENIED;
	return support->hook != HOOK_HELPER &&
	       support->module_load != host_module_load(KFUNC_MODULE);
}
