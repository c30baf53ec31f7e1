/* SPDX-License-Identifier: GPL-2.0 */
/* A recording's events, and the layouts that they give to its records. */
#ifndef BRBED_EVENTS_H
#define BRBED_EVENTS_H

#include "recording/cursor.h"
#include "trigger.h"

#define EVENTS_MAX 4096
#define EVENTS_MAX_IDS \
	(1 << 22) /* an event has one for each CPU and thread that it was opened on */

struct event {
	struct perf_event_attr attr;
	char name[TRIGGER_MAX_TEXT];
	struct stream *stream;
	/* perf tells of one loss in both ways. */
	uint64_t lost_from_ring, lost_samples;
	uint64_t filtered;
};

/* A zeroed struct events is an empty one. */
struct events {
	size_t count;
	struct event *all[EVENTS_MAX];
	struct event_id *ids;
	size_t nr_ids;
	bool ids_are_sorted;
};

/* What a sample holds up to its branch stack. Fields that the event lacks are 0. */
struct sample {
	uint64_t ip, time;
	uint32_t pid, tid, cpu;
	struct cursor frames, raw, branches;
};

/* Takes an attr of any size. */
int events_add(struct events *events, struct cursor attr, struct cursor ids, struct error *error);
void events_destroy(struct events *events);

/* These two return NULL if there is no such event. */
struct event *events_find(struct events *events, uint64_t id);
struct event *events_owner(struct events *events, const struct record *record);

/* 0 if the record has no time to be ordered by. */
uint64_t event_record_time(const struct event *event, const struct record *record);

/* Returns false if the record is too short for the event's layout. */
bool event_parse_sample(const struct event *event, struct cursor body, struct sample *sample);

#endif /* BRBED_EVENTS_H */
