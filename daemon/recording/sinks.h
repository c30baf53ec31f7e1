/* SPDX-License-Identifier: GPL-2.0 */
/* Joining and leaving a pipeline's list of sinks. */
#ifndef BRBED_SINKS_H
#define BRBED_SINKS_H

#include "pipeline.h"

/* The sink that was added last sees a snapshot first. */
static inline void sink_add(struct pipeline *pipeline, struct snapshot_sink *sink)
{
	sink->next = pipeline->sinks;
	pipeline->sinks = sink;
}

/* Does nothing for a sink that was never added. */
static inline void sink_remove(struct pipeline *pipeline, const struct snapshot_sink *sink)
{
	struct snapshot_sink **link = &pipeline->sinks;

	while (*link && *link != sink)
		link = &(*link)->next;
	if (*link)
		*link = sink->next;
}

#endif /* BRBED_SINKS_H */
