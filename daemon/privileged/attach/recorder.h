/* SPDX-License-Identifier: GPL-2.0 */
/* Finds out by trial what this host's branch recorders can do, and switches them on. */
#ifndef BRBED_ATTACH_RECORDER_H
#define BRBED_ATTACH_RECORDER_H

#include "host/host.h"
#include "privileged/attach/kfunc.h"
#include "status.h"

/* One perf event on each online CPU, kept alive through hotplug. */

struct cpu_events;

/*
 * Succeeds if any CPU takes the event; those that do not are tried again at each refresh. With a
 * @program_fd that is not -1, each sample runs that program.
 */
int cpu_events_open(const struct perf_event_attr *attr, int program_fd, struct cpu_events **events);
void cpu_events_close(struct cpu_events *events);
DEFINE_CLEANUP(struct cpu_events *, cpu_events_close)

/* Reopens the events that have stopped. It interrupts each CPU, so call it every few seconds. */
void cpu_events_refresh(struct cpu_events *events);
/* The CPUs whose event was counting at the last look. */
const struct cpu_mask *cpu_events_live(const struct cpu_events *events);
/* Why the first online CPU that is not live is not, or 0 if all are. Sets @cpu to its number. */
int cpu_events_failure(const struct cpu_events *events, int *cpu);

/* The event that keeps a CPU recording the branches of @filter. It counts, and never samples. */
struct perf_event_attr recorder_attr(uint32_t filter);

#ifdef __aarch64__
#define SOURCE_OF_THIS_CPU SOURCE_BRBE
#else
#define SOURCE_OF_THIS_CPU SOURCE_LBR
#endif

/* Each level has all that the ones before it have. */
enum recorder_level {
	RECORDER_NO_PMU,
	RECORDER_ABSENT,
	RECORDER_UNSAFE,  /* the kernel would oops, or mix up tasks' records */
	RECORDER_DENIED,  /* for want of privilege, or of a free counter */
	RECORDER_SAMPLES, /* samples carry branches, but there is no snapshot hook */
	RECORDER_SNAPSHOTS,
};

struct recorder_support {
	enum recorder_level level;
	uint32_t records;  /* the fewest of any kind of core */
	char reason[1024]; /* what stops it at this level and the cure, or how it was proved */
	int shortage;	   /* the error, if it was only a want of memory or descriptors */
	enum snapshot_hook hook;
	bool leaks;	      /* as release_leaks_records() says */
	struct kfunc kfunc;   /* zero unless that is the hook */
	uint64_t module_load; /* of the kfunc's module, at the time */
};

void recorder_examine(bool allow_unsafe_kernel, struct recorder_support *support);
/* Whether a new trial could end otherwise. One disturbs the recorders, so it needs a reason. */
bool recorder_may_have_changed(const struct recorder_support *support);

/* Keeps every CPU that can recording the branches of @filter, until @events is closed. */
int recorder_arm(uint32_t filter, struct cpu_events **events, struct error *error);

/* Whether @records are what bpf/selftest.bpf.c leaves after taking its branch @turns times. */
bool selftest_records_are_fresh(const struct branch_record *records, size_t count, size_t turns);

#endif /* BRBED_ATTACH_RECORDER_H */
