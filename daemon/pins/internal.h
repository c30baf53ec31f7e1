/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of pins and copies share. */
#ifndef BRBED_PINS_INTERNAL_H
#define BRBED_PINS_INTERNAL_H

#include "objects/mappings.h"
#include "parser/parser.h"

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

#endif /* BRBED_PINS_INTERNAL_H */
