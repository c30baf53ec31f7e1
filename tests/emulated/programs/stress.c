// SPDX-License-Identifier: GPL-2.0
/*
 * stress SNAPSHOTS RECORDS ISB_IS_BRANCH SLOWDOWN
 *
 * Takes snapshots on two CPUs while everything else that touches the recorder happens too: overflow
 * interrupts, BPF programs inside them and inside each other, events opening and closing, task
 * switches, and CPU 1 going away. Every snapshot and sample must be a path that could have run.
 * SLOWDOWN stretches the periods, for a kernel that would otherwise never leave its interrupts.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "actions.h"
#include "samples.h"
#include "support.h"
#include "verdict.h"

#define CPUS		   2
#define WORKERS		   3
#define TRIGGERS_PER_BATCH 64
#define HOTPLUG_CYCLES	   10
/* Primes, so that overflows drift across the workers' loop and reach every branch of the hook. */
#define BRANCHES_PER_SAMPLE 10007
#define BRANCHES_PER_NUDGE  30011
#define CYCLES_PER_NUDGE    5000011

static const char *const probe_names[] = {
	"raw_tp:sys_enter",
	"raw_tp:sched_switch",
	"raw_tp:irq_handler_entry",
	"fentry:armv8pmu_handle_irq",
	"fentry:brbe_read_filtered_entries",
	"fentry:brbe_disable",
	"fentry:brbe_invalidate",
	"fentry:from_kuid",
	"overflow",
};

struct cpu_events {
	int recorder;
	int sampler;
	int cycles;
	struct perf_event_mmap_page *samples;
	__u64 last_count;
};

struct stress {
	long wanted;
	long slowdown;
	bool started;
	atomic_bool done;
	atomic_long events_opened;
	long hotplugs;
	long counter_checks;
	struct probes *probes;
	pthread_mutex_t lock; /* for all that follows, and for draining the probes */
	struct cpu_events cpus[CPUS];
	struct verdict verdict;
};

static struct perf_event_attr sampler_attr(__u64 period, __u64 branches)
{
	struct perf_event_attr attr = recorder_attr(branches);

	attr.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
	attr.config1 = 0;
	attr.sample_period = period;
	return attr;
}

static void open_cpu(struct cpu_events *events, int cpu, long slowdown)
{
	struct perf_event_attr recorder = recorder_attr(ANY_BRANCH);
	struct perf_event_attr sampler = sampler_attr(BRANCHES_PER_SAMPLE * slowdown, ANY_BRANCH);
	/* With no branch stack this gets the cycle counter, which interrupts without a freeze. */
	struct perf_event_attr cycles = { .size = sizeof(cycles),
					  .type = PERF_TYPE_HARDWARE,
					  .config = PERF_COUNT_HW_CPU_CYCLES,
					  .sample_period = CYCLES_PER_NUDGE * slowdown };

	*events = (struct cpu_events){ .recorder = open_event(&recorder, -1, cpu) };
	events->sampler = open_event(&sampler, -1, cpu);
	events->cycles = open_event(&cycles, -1, cpu);
	events->samples = samples_map(events->sampler);
}

static void close_cpu(struct cpu_events *events)
{
	samples_unmap(events->samples);
	close(events->cycles);
	close(events->sampler);
	close(events->recorder);
}

static void check_counting(struct stress *stress, struct cpu_events *events)
{
	__u64 count;

	if (read(events->recorder, &count, sizeof(count)) != sizeof(count))
		err(1, "cannot read a counter");
	if (count <= events->last_count)
		errx(1, "a counter has stopped at %llu", count);
	events->last_count = count;
	stress->counter_checks++;
}

static void *work(void *context)
{
	struct stress *stress = context;

	while (!stress->done) {
		for (int i = 0; i < TRIGGERS_PER_BATCH; i++)
			marked_trigger(i % MARKS);
		sched_yield();
		pthread_mutex_lock(&stress->lock);
		probes_drain(stress->probes);
		for (int cpu = 0; cpu < CPUS; cpu++)
			if (stress->cpus[cpu].samples)
				samples_drain(stress->cpus[cpu].samples, verdict_on_sample,
					      &stress->verdict);
		check_counting(stress, &stress->cpus[0]);
		pthread_mutex_unlock(&stress->lock);
	}
	return NULL;
}

/*
 * Histories have to stay unfiltered, so the narrow filters go to CPU 0 alone, where they only join
 * the recorder's. A replugged CPU 1 is without that for a while.
 */
static void *open_and_close_events(void *context)
{
	static const __u64 filters[] = {
		ANY_BRANCH,
		PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_USER,
		PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_KERNEL,
	};
	struct stress *stress = context;

	while (!stress->done) {
		long round = stress->events_opened++;
		__u64 filter = filters[round % ARRAY_SIZE(filters)];
		struct perf_event_attr attr =
			sampler_attr(BRANCHES_PER_NUDGE * stress->slowdown, filter);
		int event = round % 2 ? open_event(&attr, -1, 0) :
					open_event(&attr, 0, filter == ANY_BRANCH ? -1 : 0);

		marked_trigger(0);
		usleep(5000 * stress->slowdown);
		close(event);
	}
	return NULL;
}

static void set_cpu_1_online(bool online)
{
	const char *path = "/sys/devices/system/cpu/cpu1/online";
	int file = open(path, O_WRONLY | O_CLOEXEC);

	if (file < 0 || write(file, online ? "1" : "0", 1) != 1)
		err(1, "%s", path);
	close(file);
}

/* The CPU goes down with its events open and recording. */
static void replug_cpu_1(struct stress *stress)
{
	struct cpu_events old = stress->cpus[1], new;

	set_cpu_1_online(false);
	set_cpu_1_online(true);
	open_cpu(&new, 1, stress->slowdown);
	pthread_mutex_lock(&stress->lock);
	stress->cpus[1] = new;
	pthread_mutex_unlock(&stress->lock);
	close_cpu(&old);
	stress->hotplugs++;
}

static void await_snapshots(struct stress *stress, long count)
{
	for (bool reached = false; !reached;) {
		usleep(50000);
		pthread_mutex_lock(&stress->lock);
		reached = stress->verdict.snapshots.checked >= count;
		check_counting(stress, &stress->cpus[1]);
		pthread_mutex_unlock(&stress->lock);
	}
}

/* Under perf the recorder runs while probes still patch the code that the checks will read. */
static void on_snapshot(const struct snapshot *snapshot, void *context)
{
	struct stress *stress = context;

	if (stress->started)
		verdict_on_snapshot(snapshot, &stress->verdict);
}

static void run(struct stress *stress)
{
	pthread_t threads[WORKERS + 1];

	probes_drain(stress->probes);
	stress->started = true;
	for (int i = 0; i <= WORKERS; i++)
		if (pthread_create(&threads[i], NULL, i ? work : open_and_close_events, stress))
			errx(1, "cannot start a thread");
	for (int cycle = 1; cycle <= HOTPLUG_CYCLES; cycle++) {
		await_snapshots(stress, stress->wanted * cycle / (HOTPLUG_CYCLES + 1));
		replug_cpu_1(stress);
	}
	await_snapshots(stress, stress->wanted);
	stress->done = true;
	for (int i = 0; i <= WORKERS; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	static struct stress stress = { .lock = PTHREAD_MUTEX_INITIALIZER };

	if (argc != 5)
		errx(2, "usage: stress SNAPSHOTS RECORDS ISB_IS_BRANCH SLOWDOWN");
	stress.wanted = parse_number(argv[1]);
	stress.slowdown = parse_number(argv[4]);
	verdict_init(&stress.verdict, parse_number(argv[2]), parse_number(argv[3]));

	stress.probes = probes_new(0, on_snapshot, &stress);
	for (size_t i = 0; i < ARRAY_SIZE(probe_names) - 1; i++)
		probes_attach(stress.probes, probe_names[i]);
	for (int cpu = 0; cpu < CPUS; cpu++)
		open_cpu(&stress.cpus[cpu], cpu, stress.slowdown);
	probes_attach_to_overflow(stress.probes, stress.cpus[0].sampler);
	run(&stress);

	printf("{\"hotplugs\": %ld, \"events_opened\": %ld, \"counter_checks\": %ld,\n",
	       stress.hotplugs, (long)stress.events_opened, stress.counter_checks);
	verdict_print(&stress.verdict, probe_names, ARRAY_SIZE(probe_names));
	puts("}");
	return 0;
}
