// SPDX-License-Identifier: GPL-2.0
/* The life of the rig, and what it counts. Triggers come and go in configure.c. */
#include <fcntl.h>
#include <sys/resource.h>

#include "base/text.h"
#include "capture/internal.h"
#include "capture/user_hooks.h"
#include "config/budget.h"

#define REFRESH_INTERVAL_NS (2 * NS_PER_SEC)
/* A hit takes microseconds. The rest is for a task that is preempted in the middle of one. */
#define IN_FLIGHT_US 10000

void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

bool config_needs_processes(const struct config *config)
{
	for (size_t i = 0; i < config->nr_triggers; i++)
		if (config->triggers[i].branches & PERF_SAMPLE_BRANCH_USER)
			return true;
	return false;
}

int rig_new(const struct server_config *server, const struct symboliser_options *symbols,
	    bool follow, struct rig **result, struct error *error)
{
	struct rig *rig __cleanup(rig_free) = calloc(1, sizeof(*rig));
	int err;

	if (!rig)
		return error_no_memory(error);
	rig->symbols.symfs = symbols->symfs;
	rig->symbols.live = true;
	err = programs_new(budget_ring(server->memory_limit), &rig->programs, error);
	if (!err && follow)
		err = follower_new(&rig->kernel, &rig->programs->context, &rig->follower, error);
	if (err)
		return err;
	*result = take_ptr(rig);
	return 0;
}

void rig_free(struct rig *rig)
{
	if (!rig)
		return;
	rig_abandon(rig);
	setup_release(&rig->setup, &rig->next);
	uprobe_events_destroy(&rig->uprobe_events);
	follower_free(rig->follower);
	programs_free(rig->programs);
	kernel_destroy(&rig->kernel);
	free(rig);
}

int rig_open_map(const struct rig *rig, enum rig_map map, struct error *error)
{
	const struct programs *programs = rig->programs;
	int fd = fcntl(map == RIG_RING ? programs->ring_fd : programs->context.shared_fd,
		       F_DUPFD_CLOEXEC, 0);

	return fd < 0 ? host_explain_bpf(-errno, "share a BPF map", error) : fd;
}

ssize_t rig_describe(const struct rig *rig, size_t index, const struct trigger_facts **facts)
{
	if (index >= rig->next.nr_bindings)
		return -ERANGE;
	*facts = rig->next.bindings[index]->facts;
	return sizeof(**facts) + (*facts)->words.count * sizeof(struct group_word);
}

/* The events that keep CPUs recording: the helper's, or else those of a sample with branches. */
static const struct cpu_events *recording_events(const struct setup *setup)
{
	for (size_t i = 0; !setup->recorder && i < setup->nr_probes; i++)
		if (setup->probes[i]->bindings[0]->facts->source != SOURCE_CALLSTACK)
			return setup->probes[i]->link.samples;
	return setup->recorder;
}

static const char *why_not_recording(int err)
{
	if (err == -EBUSY)
		return "other perf users hold its counters";
	if (err == -EOPNOTSUPP || err == -ENOENT || err == -EINVAL)
		return "it has no branch recorder, or none that takes this filter";
	return strerror(-err);
}

static void report_trouble(struct rig *rig)
{
	const struct cpu_events *events = recording_events(&rig->setup);
	int cpu, err = events ? cpu_events_failure(events, &cpu) : 0;
	char trouble[RIG_MAX_TROUBLE] = "";

	/* A CPU that is just leaving. */
	if (err == -ENODEV)
		return;
	if (err)
		snprintf(trouble, sizeof(trouble), "CPU %d is not recording, and %u of %u are: %s",
			 cpu, cpu_mask_count(cpu_events_live(events)), rig->cpus_online,
			 why_not_recording(err));
	if (!strcmp(trouble, rig->trouble))
		return;
	memcpy(rig->trouble, trouble, sizeof(trouble));
	if (err)
		log_warning("%s", trouble);
	else if (events)
		log_info("every CPU is recording again");
}

static void refresh(struct rig *rig)
{
	struct setup *setup = &rig->setup;
	struct cpu_mask online;

	rig->refreshed_ns = monotonic_ns();
	if (!host_online_cpus(&online))
		rig->cpus_online = cpu_mask_count(&online);
	for (size_t i = 0; i < setup->nr_probes; i++)
		probe_refresh(setup->probes[i]);
	if (setup->recorder)
		cpu_events_refresh(setup->recorder);
	report_trouble(rig);
}

/* NULL if some hook of @binding is attached, or it has none. */
static const char *awaited_module(const struct setup *setup, const struct binding *binding)
{
	const char *module = NULL;

	for (size_t i = 0; !binding_has_failed(binding) && i < binding->hooks.count; i++) {
		const struct hook *hook = &binding->hooks.hooks[i];

		if (!binding->bound[i].usable)
			continue;
		if (!hook->module_load || setup_find_probe(setup, hook)->link.fd >= 0)
			return NULL;
		module = hook->scope;
	}
	return module;
}

/* In new contents the same offsets lie anywhere, and a probe inside an instruction breaks it. */
static bool detach_if_rewritten(struct setup *setup, struct binding *binding)
{
	if (binding->is_rewritten || binding_has_failed(binding) || !binding->hooks.file ||
	    !probed_file_was_rewritten(binding->hooks.file))
		return binding->is_rewritten;
	for (size_t i = 0; i < binding->hooks.count; i++) {
		struct probe *probe = setup_find_probe(setup, &binding->hooks.hooks[i]);

		if (probe)
			uprobes_close(take_ptr(probe->uprobes));
	}
	error_format(&binding->facts->failure, FILE_WAS_REWRITTEN);
	binding->is_rewritten = true;
	return true;
}

void rig_count(struct rig *rig, struct rig_counts *counts)
{
	const struct cpu_events *events = recording_events(&rig->setup);

	if (!rig->cpus_online || monotonic_ns() - rig->refreshed_ns >= REFRESH_INTERVAL_NS)
		refresh(rig);
	*counts = (struct rig_counts){ .cpus_online = rig->cpus_online };
	memcpy(counts->trouble, rig->trouble, sizeof(rig->trouble));
	if (events)
		counts->recording = *cpu_events_live(events);

	setup_collect_skipped(&rig->setup);
	for (size_t i = 0; i < rig->setup.nr_bindings; i++) {
		struct binding *binding = rig->setup.bindings[i];

		counts->is_rewritten[i] = detach_if_rewritten(&rig->setup, binding);
		programs_count(rig->programs, binding->facts->slot, counts->hits[i]);
		for (int outcome = 0; outcome < NR_OUTCOMES; outcome++)
			counts->hits[i][outcome] -= binding->before[outcome];
		counts->hits[i][OUTCOME_MISSED] += binding->skipped;
		text_copy(counts->awaited[i], MODULE_MAX_NAME,
			  awaited_module(&rig->setup, binding) ?: "");
	}
}

void rig_summarise(const struct rig *rig, char *text, size_t size)
{
	const struct setup *setup = &rig->setup;
	enum source source = SOURCE_OF_THIS_CPU;
	size_t nr_attached = 0;

	for (size_t i = 0; i < setup->nr_bindings; i++) {
		nr_attached += !binding_has_failed(setup->bindings[i]);
		if (setup->bindings[i]->facts->source == SOURCE_CALLSTACK)
			source = SOURCE_CALLSTACK;
	}
	snprintf(text, size, "%zu of %zu triggers attached, source %s", nr_attached,
		 setup->nr_bindings, source_name(source));
}

int rig_follow(struct rig *rig, struct error *error)
{
	return follower_attach(rig->follower, error);
}

bool rig_keep_probes(struct rig *rig, const char *program)
{
	bool is_late = follower_lacks_events(rig->follower), is_confined = false;
	bool is_due = is_late || (program && file_changes_privileges(program));

	for (size_t i = 0; i < rig->setup.nr_probes; i++) {
		struct probe *probe = rig->setup.probes[i];
		int err;

		if (!uprobes_are_confined(probe->uprobes))
			continue;
		is_confined = true;
		err = is_due ? uprobes_widen(probe->uprobes) : 0;
		if (err)
			log_warning("cannot probe %s in set-user-ID programs: %s", probe->hook.name,
				    strerror(-err));
	}
	if (is_confined && is_late)
		log_warning(
			"the command has run a program that changes its privileges, so the probes are now in every process; calls in that program's first milliseconds are not counted");
	return is_confined && !is_due;
}

int rig_enlist(struct rig *rig)
{
	return follower_enlist(rig->follower);
}

void wait_for_hits_in_flight(void)
{
	usleep(IN_FLIGHT_US);
}

void rig_stop(struct rig *rig)
{
	for (size_t i = 0; i < rig->setup.nr_probes; i++)
		gate_force(rig->programs, rig->setup.probes[i]->plan.gate, 0);
	wait_for_hits_in_flight();
}
