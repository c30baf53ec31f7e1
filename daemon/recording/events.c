// SPDX-License-Identifier: GPL-2.0
/* A recording's events, and the layouts that they give to its records. */
#include <inttypes.h>

#include "record.h"
#include "recording/header.h"

/* Each of these fields is one word. */
#define SAMPLE_BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define SAMPLE_BEFORE_ID   (SAMPLE_BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define TRAILER_AFTER_ID   (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define TRAILER_AFTER_TIME (PERF_SAMPLE_ID | TRAILER_AFTER_ID)

struct event_id {
	uint64_t id;
	struct event *event;
};

/* For recordings that do not name their events. */
static void name_from_attr(struct event *event)
{
	static const char *const hardware[] = {
		"cycles",	"instructions", "cache-references",
		"cache-misses", "branches",	"branch-misses",
	};
	uint64_t config = event->attr.config;

	if (event->attr.type == PERF_TYPE_HARDWARE && config < ARRAY_SIZE(hardware))
		snprintf(event->name, sizeof(event->name), "%s", hardware[config]);
	else if (event->attr.type == PERF_TYPE_RAW)
		snprintf(event->name, sizeof(event->name), "r%" PRIx64, config);
	else
		snprintf(event->name, sizeof(event->name), "pmu%u:0x%" PRIx64, event->attr.type,
			 config);
}

static int add_ids(struct events *events, struct event *event, struct cursor ids,
		   struct error *error)
{
	size_t count = events->nr_ids + ids.left / sizeof(uint64_t);
	struct event_id *grown;

	if (count > EVENTS_MAX_IDS)
		return error_set(error, -E2BIG, "has more than %d event ids, which is the limit",
				 EVENTS_MAX_IDS);
	grown = reallocarray(events->ids, count + 1, sizeof(*grown));
	if (!grown)
		return error_no_memory(error);
	events->ids = grown;
	events->ids_are_sorted = false;
	while (events->nr_ids < count)
		grown[events->nr_ids++] = (struct event_id){ cursor_u64(&ids), event };
	return 0;
}

int events_add(struct events *events, struct cursor attr, struct cursor ids, struct error *error)
{
	struct event *event;

	if (attr.left < PERF_ATTR_SIZE_VER0)
		return error_set(error, -EBADMSG,
				 "is damaged: an event's description is too short");
	if (events->count == EVENTS_MAX)
		return error_set(error, -E2BIG, "has more than %d events, which is the limit",
				 EVENTS_MAX);
	event = calloc(1, sizeof(*event));
	if (!event)
		return error_no_memory(error);
	events->all[events->count++] = event;
	cursor_read(&attr, &event->attr, MIN(attr.left, sizeof(event->attr)));
	name_from_attr(event);
	return add_ids(events, event, ids, error);
}

void events_destroy(struct events *events)
{
	for (size_t i = 0; i < events->count; i++)
		free(events->all[i]);
	free(events->ids);
}

static int compare_ids(const void *a, const void *b)
{
	const struct event_id *left = a, *right = b;

	return (left->id > right->id) - (left->id < right->id);
}

struct event *events_find(struct events *events, uint64_t id)
{
	struct event_id key = { .id = id }, *found;

	if (!events->count)
		return NULL;
	/* The records that perf makes up, for what was already running, have the id 0. */
	if (events->count == 1 || !id)
		return events->all[0];
	if (!events->ids_are_sorted)
		qsort(events->ids, events->nr_ids, sizeof(key), compare_ids);
	events->ids_are_sorted = true;
	found = bsearch(&key, events->ids, events->nr_ids, sizeof(key), compare_ids);
	return found ? found->event : NULL;
}

static inline void skip_words(struct cursor *body, uint64_t fields)
{
	for (; fields; fields &= fields - 1)
		cursor_skip(body, 1, sizeof(uint64_t));
}

static uint64_t word_after(struct cursor body, uint64_t fields)
{
	skip_words(&body, fields);
	return cursor_u64(&body);
}

/* Records other than samples end in a trailer, which can only be read from behind. */
static uint64_t word_before(struct cursor body, uint64_t fields)
{
	cursor_skip(&body, body.left - (__builtin_popcountll(fields) + 1) * sizeof(uint64_t), 1);
	return cursor_u64(&body);
}

/* perf sees to it that all events of a recording have their id in the same place. */
static uint64_t record_id(const struct perf_event_attr *attr, const struct perf_record *record)
{
	bool has_own_place = attr->sample_type & PERF_SAMPLE_IDENTIFIER;
	uint64_t others = has_own_place ? 0 : attr->sample_type;

	if (!has_own_place && !(attr->sample_type & PERF_SAMPLE_ID))
		return 0;
	if (record->header.type == PERF_RECORD_SAMPLE)
		return word_after(record->body, others & SAMPLE_BEFORE_ID);
	return attr->sample_id_all ? word_before(record->body, others & TRAILER_AFTER_ID) : 0;
}

struct event *events_owner(struct events *events, const struct perf_record *record)
{
	struct event *event;

	if (events->count <= 1)
		return events->all[0];
	event = events_find(events, record_id(&events->all[0]->attr, record));
	/* A mapping is worth having, whichever event reported it. */
	return event || record->header.type == PERF_RECORD_SAMPLE ? event : events->all[0];
}

uint64_t event_record_time(const struct event *event, const struct perf_record *record)
{
	uint64_t type = event->attr.sample_type, time;

	/* Where mappings have no time, the file's own order is the only one. */
	if (!(type & PERF_SAMPLE_TIME) || !event->attr.sample_id_all)
		return 0;
	if (record->header.type == PERF_RECORD_SAMPLE)
		time = word_after(record->body, type & SAMPLE_BEFORE_TIME);
	else
		time = word_before(record->body, type & TRAILER_AFTER_TIME);
	return time == UINT64_MAX ? 0 : time;
}

static void skip_counter_values(struct cursor *body, uint64_t format)
{
	uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(body) : 1;
	size_t words = 1 + !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);

	skip_words(body,
		   format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	cursor_skip(body, count, words * sizeof(uint64_t));
}

static inline struct cursor take_array(struct cursor *body, uint64_t count, size_t item_size)
{
	const char *first = cursor_skip(body, count, item_size);

	return (struct cursor){ first, first ? count * item_size : 0, false };
}

bool event_parse_sample(const struct event *event, struct cursor body, struct sample *sample)
{
	uint64_t type = event->attr.sample_type;

	*sample = (struct sample){};
	skip_words(&body, type & PERF_SAMPLE_IDENTIFIER);
	if (type & PERF_SAMPLE_IP)
		sample->ip = cursor_u64(&body);
	if (type & PERF_SAMPLE_TID) {
		sample->pid = cursor_u32(&body);
		sample->tid = cursor_u32(&body);
	}
	if (type & PERF_SAMPLE_TIME)
		sample->time = cursor_u64(&body);
	skip_words(&body, type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	if (type & PERF_SAMPLE_CPU)
		sample->cpu = (uint32_t)cursor_u64(&body);
	skip_words(&body, type & PERF_SAMPLE_PERIOD);
	if (type & PERF_SAMPLE_READ)
		skip_counter_values(&body, event->attr.read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		sample->frames = take_array(&body, cursor_u64(&body), sizeof(uint64_t));
	if (type & PERF_SAMPLE_RAW)
		sample->raw = take_array(&body, cursor_u32(&body), 1);
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		uint64_t count = cursor_u64(&body);

		skip_words(&body, event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
		sample->branches = take_array(&body, count, sizeof(struct branch_record));
	}
	return !body.overrun;
}
