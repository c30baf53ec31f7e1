/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies, in memory, of the programs that were in a snapshot and whose processes have ended. They
 * give names when the file has gone too, and keep no mount busy. Any thread may call these.
 */
#ifndef BRBED_PINS_COPIES_H
#define BRBED_PINS_COPIES_H

#include "objects/objects.h"
#include "pins/internal.h"

#define COPIES_MAX 1024

struct copies;

struct copies *copies_new(size_t max_bytes, size_t max_count);
void copies_free(struct copies *copies);

/* A descriptor that a parser may be given. */
struct held_file {
	int fd;		  /* or a negative errno */
	uint64_t hold_id; /* a number for the pin or the copy that it is of, or 0 */
	bool is_copy;
};

struct original {
	const struct object *object;
	int fd;
	uint64_t hold_id; /* a new one */
	bool is_certain;  /* it came from a mapping, and not from a path */
	bool is_at_path;  /* so that a copy is only a precaution */
};

/* Whether copies_add() would gain anything. */
bool copies_lack(struct copies *copies, const struct object *object, bool is_certain);
/* Makes room by dropping those that were needed longest ago. For one thread. */
void copies_add(struct copies *copies, const struct original *original);
/* Gives a new descriptor. */
struct held_file copies_open(struct copies *copies, const struct object *object,
			     bool must_be_whole);

bool copies_have(struct copies *copies, uint64_t hold_id);
void copies_drop(struct copies *copies, uint64_t hold_id);
void copies_drop_unmarked(struct copies *copies, const struct object_marks *marks);
struct table_usage copies_usage(struct copies *copies);

#endif /* BRBED_PINS_COPIES_H */
