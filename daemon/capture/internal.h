/* SPDX-License-Identifier: GPL-2.0 */
/* What capture.c, configure.c and setup.c share. All of it belongs to the main thread. */
#ifndef BRBED_CAPTURE_INTERNAL_H
#define BRBED_CAPTURE_INTERNAL_H

#include "capture/capture.h"
#include "capture/follower.h"
#include "capture/probe.h"
#include "capture/reader.h"
#include "capture/recorder.h"

/* So that a reload always finds a gate and a slot for the new beside the old. */
#define CAPTURE_MAX_HOOKS (MAX_GATES / 2)
_Static_assert(2 * CONFIG_MAX_TRIGGERS <= MAX_SLOTS, "a reload needs slots for both");

/* All that a configuration turns into. Two of them can share bindings, probes and a recorder. */
struct setup {
	enum source_choice choice;
	size_t nr_bindings;
	struct binding *bindings[CONFIG_MAX_TRIGGERS];
	size_t nr_probes;
	struct probe *probes[CAPTURE_MAX_HOOKS];
	uint32_t recorder_filter;
	struct cpu_events *recorder; /* NULL if no trigger uses the snapshot helper */
};

struct capture {
	struct pipeline *pipeline;
	struct programs *programs;
	struct watcher *watcher;
	struct reader *reader;
	struct follower *follower;
	struct kernel kernel; /* emptied after each change: it is large, and modules come and go */
	bool examined;
	struct recorder_support support;
	bool follows_processes;
	struct setup setup;
	uint32_t last_program_id;
	uint64_t watched_ns;
	uint64_t refreshed_ns;
	uint32_t cpus_online;
};

struct probe *setup_find_probe(const struct setup *setup, const struct hook *hook);
/* Makes @next the running setup, and frees what it does not share with the last. */
void setup_commit(struct capture *capture, const struct setup *next);
/* Frees the parts of @setup that @kept does not have. */
void setup_release(struct setup *setup, const struct setup *kept);

/* Adds what the programs have counted to the streams of @setup. Hold the reader's lock. */
void collect_hits(struct capture *capture, struct setup *setup);
void refresh_cpus(struct capture *capture);

/* Lets the hits that are already past a gate, or about to pass it, run to their end. */
void wait_for_hits_in_flight(void);

#endif /* BRBED_CAPTURE_INTERNAL_H */
