/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Pins: open descriptors of the files that processes have mapped. A path may lead elsewhere, or
 * nowhere, by the time a place is named; a pin still gives the file. It keeps the file's mount
 * busy, so it lasts only as long as the process that it was opened through, and then gives way to a
 * copy. Any thread may call these.
 */
#ifndef BRBED_PINS_PINS_H
#define BRBED_PINS_PINS_H

#include "objects/mappings.h"

#define PINS_MAX 4096 /* and at most half of the limit on descriptors */

/* A descriptor that a parser may be given. */
struct held_file {
	int fd;		  /* or a negative errno */
	uint64_t hold_id; /* a number for the pin or the copy that it is of, or 0 */
	bool is_copy;
};

struct pins;

/* The pins that belong to @objects, made on first use and freed with it. For its adding thread. */
struct pins *pins_of(struct objects *objects, size_t copy_bytes);

/* These touch no file. The first returns whether pins_work() now has a file to open. */
bool pins_note(struct pins *pins, const struct process_mapping *seen, uint64_t now_ns);
/* The process has exited, or become another program. */
void pins_note_end(struct pins *pins, uint32_t pid, uint64_t time_ns);
/* When pins_work() next has a file to close or to check. */
uint64_t pins_due_ns(struct pins *pins);

/*
 * Opens the files that were noted, and closes those whose process had ended by @read_ns, up to which
 * all snapshots have been looked up. Spoils an object whose file was rewritten, and then returns
 * the pid of a process that runs the new contents; call it again until it returns 0. One thread at
 * a time.
 */
uint32_t pins_work(struct pins *pins, uint64_t read_ns);

/*
 * The object's file, by its pin, a whole copy or its path. The build ID is the caller's to check.
 * Sets @pid to a process whose root holds the file, or 0.
 */
struct held_file pins_open(const struct objects *objects, const struct object *object,
			   uint32_t *pid);
/* The last resort: a copy that may lack its lines. */
struct held_file pins_open_copy(const struct objects *objects, const struct object *object);
/* What they gave proved to be another build, so the next process to map the object is asked. */
void pins_doubt(const struct objects *objects, const struct object *object, uint64_t hold_id);
bool pins_hold_lasts(const struct objects *objects, uint32_t object, uint64_t hold_id);

/* Call it last: it also drops the copies of the objects that are still unmarked. */
void pins_mark_objects(const struct objects *objects, struct object_marks *marks);

/* @pins may be NULL. */
#define PINS_NR_TABLES 2
void pins_usage(struct pins *pins, struct table_usage usage[PINS_NR_TABLES]);

#endif /* BRBED_PINS_PINS_H */
