// SPDX-License-Identifier: GPL-2.0
/* The life of live capture, from its start to its stop. Triggers come and go in configure.c. */
#include <sys/resource.h>

#include "capture/internal.h"

#define WATCH_INTERVAL_NS   NS_PER_SEC
#define REFRESH_INTERVAL_NS (2 * NS_PER_SEC)
/* A hit takes microseconds. The rest is for a task that is preempted in the middle of one. */
#define IN_FLIGHT_US 10000

/* A thirty-second of the memory limit, as a power of two. */
static uint32_t ring_size(uint64_t memory_limit)
{
	return 1U << (63 - __builtin_clzll(MIN(memory_limit / 32, 1U << 30)));
}

/* A few events on each of 256 CPUs is already past the usual 1,024. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

int capture_new(struct pipeline *pipeline, const struct server_config *server, bool follow,
		struct capture **result, struct error *error)
{
	struct capture *capture __cleanup(capture_free) = calloc(1, sizeof(*capture));
	int err;

	if (!capture)
		return error_no_memory(error);
	capture->pipeline = pipeline;
	raise_file_limit();
	err = programs_new(ring_size(server->memory_limit), &capture->programs, error);
	if (!err && follow)
		err = follower_new(&capture->kernel, &capture->programs->context,
				   &capture->follower, error);
	if (!err)
		err = watcher_new(pipeline->objects, pipeline->mappings, &capture->watcher, error);
	if (!err)
		err = reader_new(pipeline, capture->programs, capture->watcher, &capture->reader,
				 error);
	if (err)
		return err;
	*result = take_ptr(capture);
	return 0;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	reader_free(capture->reader);
	setup_release(&capture->setup, &(struct setup){});
	capture->pipeline->nr_streams = 0;
	watcher_free(capture->watcher);
	follower_free(capture->follower);
	programs_free(capture->programs);
	kernel_destroy(&capture->kernel);
	free(capture);
}

int capture_start(struct capture *capture, struct error *error)
{
	int err = capture->follower ? follower_attach(capture->follower, error) : 0;

	return err ?: reader_start(capture->reader, error);
}

int capture_enlist(struct capture *capture)
{
	return follower_enlist(capture->follower);
}

void wait_for_hits_in_flight(void)
{
	usleep(IN_FLIGHT_US);
}

void collect_hits(struct capture *capture, struct setup *setup)
{
	for (size_t i = 0; i < setup->nr_bindings; i++) {
		struct binding *binding = setup->bindings[i];
		uint64_t now[NR_OUTCOMES];

		programs_count(capture->programs, binding->slot, now);
		for (int outcome = 0; outcome < NR_OUTCOMES; outcome++)
			binding->stream->hits[outcome] += now[outcome] - binding->seen[outcome];
		memcpy(binding->seen, now, sizeof(now));
	}
	/* No filter ran, so a skipped hit counts for every trigger on the hook. */
	for (size_t i = 0; i < setup->nr_probes; i++) {
		struct probe *probe = setup->probes[i];
		uint64_t misses = probe_new_misses(probe);

		for (size_t tag = 0; tag < probe->plan.nr_tags; tag++)
			probe->bindings[tag]->stream->hits[OUTCOME_MISSED] += misses;
	}
}

void capture_stop(struct capture *capture)
{
	for (size_t i = 0; i < capture->setup.nr_probes; i++)
		gate_force(capture->programs, capture->setup.probes[i]->plan.gate, 0);
	wait_for_hits_in_flight();
	reader_stop(capture->reader);
	reader_flush(capture->reader);
	collect_hits(capture, &capture->setup);
}

void refresh_cpus(struct capture *capture)
{
	struct setup *setup = &capture->setup;
	struct cpu_mask online;

	capture->refreshed_ns = monotonic_ns();
	if (!host_online_cpus(&online))
		capture->cpus_online = cpu_mask_count(&online);
	for (size_t i = 0; i < setup->nr_probes; i++)
		if (setup->probes[i]->link.samples)
			cpu_events_refresh(setup->probes[i]->link.samples);
	if (!setup->recorder)
		return;
	cpu_events_refresh(setup->recorder);
	reader_lock(capture->reader);
	reader_set_recording(capture->reader, cpu_events_live(setup->recorder));
	reader_unlock(capture->reader);
}

void capture_sync(struct capture *capture, void (*work)(void *context), void *context)
{
	uint64_t now_ns = monotonic_ns();

	if (now_ns - capture->watched_ns >= WATCH_INTERVAL_NS) {
		capture->watched_ns = now_ns;
		watcher_refresh(capture->watcher);
	}
	if (now_ns - capture->refreshed_ns >= REFRESH_INTERVAL_NS)
		refresh_cpus(capture);

	reader_lock(capture->reader);
	collect_hits(capture, &capture->setup);
	work(context);
	reader_unlock(capture->reader);
}

/* The events that keep CPUs recording: the helper's, or else those of a sample with branches. */
static const struct cpu_events *recording_events(const struct setup *setup)
{
	for (size_t i = 0; !setup->recorder && i < setup->nr_probes; i++)
		if (setup->probes[i]->bindings[0]->stream->source != SOURCE_CALLSTACK)
			return setup->probes[i]->link.samples;
	return setup->recorder;
}

static void describe_source(const struct capture *capture, struct status *status)
{
	const struct setup *setup = &capture->setup;

	status->source = SOURCE_OF_THIS_CPU;
	for (size_t i = 0; i < setup->nr_bindings; i++)
		if (setup->bindings[i]->stream->source == SOURCE_CALLSTACK)
			status->source = SOURCE_CALLSTACK;
	snprintf(status->reason, sizeof(status->reason), "%s",
		 setup->choice == CHOOSE_CALLSTACK ? "call stacks were asked for" :
						     capture->support.reason);
	status->records = capture->support.records;
}

static void add_limits(struct capture *capture, struct status *status)
{
	const struct pipeline *pipeline = capture->pipeline;
	const struct setup *setup = &capture->setup;
	struct table_usage own[] = {
		{ "triggers", setup->nr_bindings, CONFIG_MAX_TRIGGERS, 0 },
		{ "hooks", setup->nr_probes, CAPTURE_MAX_HOOKS, 0 },
	};

	memcpy(status_add_limits(status, ARRAY_SIZE(own)), own, sizeof(own));
	symboliser_usage(pipeline->symboliser, status_add_limits(status, SYMBOLISER_NR_TABLES));
	reader_lock(capture->reader);
	objects_usage(pipeline->objects, status_add_limits(status, OBJECTS_NR_TABLES));
	mappings_usage(pipeline->mappings, status_add_limits(status, MAPPINGS_NR_TABLES));
	watcher_usage(capture->watcher, status_add_limits(status, WATCHER_NR_TABLES));
	reader_unlock(capture->reader);
}

void capture_status(struct capture *capture, struct status *status)
{
	const struct cpu_events *events = recording_events(&capture->setup);

	*status = (struct status){ .cpus_online = capture->cpus_online };
	status->cpus_recording = events ? cpu_mask_count(cpu_events_live(events)) : 0;
	describe_source(capture, status);
	add_limits(capture, status);
}

uint64_t capture_heartbeat(const struct capture *capture)
{
	return reader_heartbeat(capture->reader);
}
