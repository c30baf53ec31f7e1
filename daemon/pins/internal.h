/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of pins and copies share. */
#ifndef BRBED_PINS_INTERNAL_H
#define BRBED_PINS_INTERNAL_H

#include "objects/mappings.h"
#include "objects/objects.h"
#include "parser/parser.h"
#include "pins/pins.h"

/* Copies an ELF file into memory: whole, or else the parts of it that naming reads. */

struct file_copy {
	int fd;
	size_t bytes; /* of memory */
	bool is_whole;
};

/* Returns -EFBIG if not even its symbols fit in @room. */
int copy_file(struct parser *parser, int fd, size_t room, struct file_copy *copy);

/* Opens the file that a process has mapped. Each gives -ESTALE if its contents may have changed. */

/* The build ID is the caller's to check. These go by the inode and its times, where there is none. */
int mapped_file_check(int fd, const struct object *object);
int open_by_mapping(const struct process_mapping *seen, const struct object *object);
int open_by_path(const struct process_mapping *seen, const struct object *object);

/* Whether the object's path leads to @fd, in brbed's own root. */
bool is_at_its_path(int fd, const struct object *object);
/* Whether that process still maps @fd there. */
bool is_still_mapped(int fd, const struct process_mapping *seen);

/*
 * Copies, in memory, of the programs that were in a snapshot and whose processes have ended. They
 * give names when the file has gone too, and keep no mount busy. Any thread may call these.
 */

#define COPIES_MAX 1024

struct copies;

struct copies *copies_new(size_t max_bytes, size_t max_count);
void copies_free(struct copies *copies);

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

#endif /* BRBED_PINS_INTERNAL_H */
