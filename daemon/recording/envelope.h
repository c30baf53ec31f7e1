/* SPDX-License-Identifier: GPL-2.0 */
/* Writes what stands before and after a recording's data: its header, events and features. */
#ifndef BRBED_ENVELOPE_H
#define BRBED_ENVELOPE_H

#include "recording/announcer.h"

struct envelope {
	const struct pipeline *pipeline;
	struct output *output;
	struct announcer *announcer;
	struct {
		struct file_header file;
		struct notes_header notes;
	} headers;
};

/* The stream at @index is the event with this id. 0 is perf's own. */
static inline uint64_t stream_event_id(size_t index)
{
	return index + 1;
}

/* The PERF_SAMPLE_* fields of a stream's samples. */
uint64_t stream_sample_type(const struct stream *stream);

/* The first three members must be set. Failures show in the output. */
void envelope_open(struct envelope *envelope);
void envelope_close(struct envelope *envelope);

#endif /* BRBED_ENVELOPE_H */
