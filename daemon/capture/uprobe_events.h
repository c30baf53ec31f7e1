/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Uprobes that are defined in tracefs. Only those can be inherited by a command's children: for
 * any other, each fork() needs CAP_SYS_ADMIN, and reads the file's path in the forking process.
 */
#ifndef BRBED_UPROBE_EVENTS_H
#define BRBED_UPROBE_EVENTS_H

#include "base/base.h"
#include "probe_site.h"

/* Starts zeroed. */
struct uprobe_events {
	pid_t remover; /* 0 until the first is defined */
	int lifeline;  /* the remover starts its work when this closes */
	int tracefs;
	uint32_t serial; /* tells this brbed's names from another's */
	uint32_t count;
};

/* Instructions of one file. */
struct uprobe_places {
	char path[32];
	size_t count;
	uint64_t offsets[FUNCTION_MAX_SITES];
};

/* One event for them all. Returns its id, for PERF_TYPE_TRACEPOINT. */
int uprobe_events_define(struct uprobe_events *events, const struct uprobe_places *places);
/* Removes them all. Close their perf events first. */
void uprobe_events_destroy(struct uprobe_events *events);

#endif /* BRBED_UPROBE_EVENTS_H */
