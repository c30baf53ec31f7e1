// SPDX-License-Identifier: GPL-2.0
/*
 * Shares the parser's slots among objects. A file that crashes or stalls the parser is tried again
 * without its DWARF, and after a second time not at all.
 */
#include <limits.h>

#include "base/array.h"
#include "base/text.h"
#include "symbolise/pins.h"
#include "symbolise/sources.h"

#define FIRST_RETRY_NS (2 * NS_PER_SEC)
#define LAST_RETRY_NS  (3600 * NS_PER_SEC)
#define MAX_ATTEMPTS   4
/* A file may take the parser's timeout, and on top of that this much for each place. */
#define NS_PER_PLACE (20 * NS_PER_MS)
/* Anyone can make new files. After a few hangs, they get one part in HANG_SHARE of the time. */
#define HANG_BURST 3
#define HANG_SHARE 20
/* A vmlinux is large, and no ordinary user chooses it. */
#define KERNEL_PATIENCE 6
/* How soon a program's files are closed, once nothing else holds them. */
#define RELEASE_NS (50 * NS_PER_MS)

enum trust {
	TRUST_ALL,
	TRUST_SYMBOLS,
	TRUST_NOTHING
};

struct history {
	uint64_t serial; /* of the object */
	uint8_t trust;
	uint8_t slot;	   /* where it last was */
	uint8_t nr_misses; /* in a row */
	bool has_answered;
	uint64_t retry_ns;
	uint64_t overtime_ns;
};

struct slot {
	uint32_t object; /* 0 if free */
	uint64_t serial;
	uint64_t used_ns;
	bool is_brief;	 /* its files could keep a mount busy */
	uint64_t tenure; /* while this lasts they do no harm; or 0 */
};

struct sources {
	const struct finder *finder;
	uint64_t life; /* of the child that the slots describe */
	uint64_t evictions;
	uint64_t hangs_paid_ns; /* when the hangs so far will have been made up for */
	struct slot slots[PARSER_NR_SLOTS];
	ARRAY(struct history) by_object;
};

struct sources *sources_new(const struct finder *finder)
{
	struct sources *sources = calloc(1, sizeof(*sources));

	if (sources)
		sources->finder = finder;
	return sources;
}

void sources_free(struct sources *sources)
{
	if (sources)
		free(sources->by_object.items);
	free(sources);
}

static struct history *history_of(struct sources *sources, const struct object *object)
{
	while (sources->by_object.count <= object->id)
		if (array_push(&sources->by_object, (struct history){}))
			return NULL;
	if (sources->by_object.items[object->id].serial != object->serial)
		sources->by_object.items[object->id] = (struct history){ .serial = object->serial };
	return &sources->by_object.items[object->id];
}

static void notice_new_child(struct sources *sources)
{
	if (sources->life != sources->finder->parser->life)
		memset(sources->slots, 0, sizeof(sources->slots));
	sources->life = sources->finder->parser->life;
}

static size_t count_open(const struct sources *sources)
{
	size_t count = 0;

	for (size_t i = 0; i < PARSER_NR_SLOTS; i++)
		count += !!sources->slots[i].object;
	return sources->life == sources->finder->parser->life ? count : 0;
}

static void close_slot(struct sources *sources, size_t number)
{
	sources->slots[number] = (struct slot){};
	parser_ask(sources->finder->parser,
		   &(struct request){ .kind = REQUEST_CLOSE, .slot = number }, -1);
	notice_new_child(sources);
}

static size_t take_slot(struct sources *sources)
{
	size_t oldest = SPARE_SLOT + 1;

	for (size_t i = oldest; i < PARSER_NR_SLOTS; i++)
		if (sources->slots[i].used_ns < sources->slots[oldest].used_ns)
			oldest = i;
	sources->evictions += !!sources->slots[oldest].object;
	if (sources->slots[oldest].object)
		close_slot(sources, oldest);
	return oldest;
}

static int open_files(struct sources *sources, const struct object *object, struct history *history)
{
	struct slot slot = { .object = object->id,
			     .serial = object->serial,
			     .is_brief = object->kind == OBJECT_FILE &&
					 sources->finder->options->live };
	int err;

	if (sources->slots[history->slot].serial != object->serial) {
		history->slot = take_slot(sources);
		err = finder_open_object(sources->finder, object, history->slot, history->nr_misses,
					 &slot.tenure);
		if (err)
			return err;
		sources->slots[history->slot] = slot;
	}
	history->nr_misses = 0;
	sources->slots[history->slot].used_ns = monotonic_ns();
	return 0;
}

/* A recording's files will not turn up; a live process's may, and so may a debug package. */
static void note_miss(const struct sources *sources, struct history *history)
{
	uint64_t wait_ns = FIRST_RETRY_NS << history->nr_misses;

	history->nr_misses += wait_ns < LAST_RETRY_NS;
	history->retry_ns = sources->finder->options->live ? monotonic_ns() + wait_ns : UINT64_MAX;
}

static uint64_t cost_of_hang(const struct sources *sources)
{
	return HANG_SHARE * NS_PER_MS * sources->finder->parser->timeout_ms;
}

static bool must_wait(const struct sources *sources, const struct object *object,
		      const struct history *history)
{
	uint64_t now = monotonic_ns();

	if (history->nr_misses && now < history->retry_ns)
		return true;
	return object->kind == OBJECT_FILE && !history->has_answered &&
	       sources->hangs_paid_ns > now + (HANG_BURST - 1) * cost_of_hang(sources);
}

static void distrust(struct sources *sources, const struct object *object, struct history *history,
		     int err)
{
	char name[PATH_MAX];

	if (err == -ETIMEDOUT)
		sources->hangs_paid_ns =
			MAX(sources->hangs_paid_ns, monotonic_ns()) + cost_of_hang(sources);
	history->trust++;
	history->overtime_ns = 0;
	log_warning("no %s from %s: its parser %s",
		    history->trust == TRUST_SYMBOLS ? "source lines" : "names",
		    text_printable(name, sizeof(name), object->name, sizeof(name)),
		    err == -ETIMEDOUT ? "took too long" : "crashed or ran out of memory");
}

/* A file that is slow at every place would hold up a report as surely as a hang. */
static bool is_overdrawn(const struct parser *parser, struct history *history, uint64_t spent_ns)
{
	history->overtime_ns = MAX(history->overtime_ns + spent_ns, NS_PER_PLACE) - NS_PER_PLACE;
	return history->overtime_ns > 3 * parser_timeout_ns(parser);
}

/* Opens the object's files and, with a @request, asks it. */
static int attempt(struct sources *sources, const struct object *object, struct history *history,
		   struct request *request)
{
	struct parser *parser = sources->finder->parser;
	bool is_kernels = object->kind == OBJECT_KERNEL || object->kind == OBJECT_MODULE;
	uint64_t start_ns = monotonic_ns();
	int err;

	parser->patience = is_kernels ? KERNEL_PATIENCE : 1;
	err = open_files(sources, object, history);
	if (err || !request)
		return err;
	request->slot = history->slot;
	request->wants_lines =
		history->trust == TRUST_ALL && !sources->finder->options->skips_lines;
	err = parser_ask(parser, request, -1);
	history->has_answered |= !err;
	if (!err && is_overdrawn(parser, history, monotonic_ns() - start_ns))
		distrust(sources, object, history, -ETIMEDOUT);
	return err;
}

static bool persist(struct sources *sources, const struct object *object, struct request *request)
{
	struct history *history = history_of(sources, object);

	if (!history || must_wait(sources, object, history))
		return false;
	for (int i = 0; i < MAX_ATTEMPTS && history->trust != TRUST_NOTHING; i++) {
		bool is_fresh = !sources->finder->parser->sandbox.pid;
		int err;

		notice_new_child(sources);
		err = attempt(sources, object, history, request);
		if (!err)
			return true;
		if (err == -ENOENT || err == -ECHILD) {
			note_miss(sources, history);
			break;
		}
		/* An older child may have been ruined, or filled, by another file. */
		if (err == -ETIMEDOUT || (err == -EPIPE && is_fresh))
			distrust(sources, object, history, err);
	}
	return false;
}

bool sources_available(struct sources *sources, const struct object *object)
{
	return persist(sources, object, NULL);
}

const struct reply *sources_locate(struct sources *sources, const struct object *object,
				   struct request *request)
{
	return persist(sources, object, request) ? &sources->finder->parser->reply : NULL;
}

static bool has_lapsed(const struct sources *sources, const struct slot *slot, uint64_t now)
{
	if (slot->used_ns + PARSER_IDLE_MS * NS_PER_MS <= now)
		return true;
	if (slot->tenure)
		return !pins_tenure_lasts(sources->finder->objects, slot->object, slot->tenure);
	return slot->is_brief && slot->used_ns + RELEASE_NS <= now;
}

uint64_t sources_tidy(struct sources *sources)
{
	uint64_t now = monotonic_ns(), wait_ns = PARSER_IDLE_MS * NS_PER_MS / 3;

	notice_new_child(sources);
	for (size_t i = 0; i < PARSER_NR_SLOTS; i++) {
		const struct slot *slot = &sources->slots[i];
		bool was_idle = slot->used_ns + PARSER_IDLE_MS * NS_PER_MS <= now;

		if (slot->object && has_lapsed(sources, slot, now)) {
			close_slot(sources, i);
			if (was_idle && !count_open(sources))
				parser_reset(sources->finder->parser);
		}
		if (slot->is_brief)
			wait_ns = RELEASE_NS;
	}
	return wait_ns;
}

struct table_usage sources_usage(const struct sources *sources)
{
	return (struct table_usage){ "parsed_files", count_open(sources), PARSER_NR_SLOTS - 1,
				     sources->evictions };
}
