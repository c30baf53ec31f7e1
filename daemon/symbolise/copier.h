/* SPDX-License-Identifier: GPL-2.0 */
/* Copies an ELF file into memory: whole, or else the parts of it that naming reads. */
#ifndef BRBED_COPIER_H
#define BRBED_COPIER_H

#include "symbolise/parser.h"

struct file_copy {
	int fd;
	size_t bytes; /* of memory */
	bool is_whole;
};

/* Returns -EFBIG if not even its symbols fit in @room. */
int copy_file(struct parser *parser, int fd, size_t room, struct file_copy *copy);

#endif /* BRBED_COPIER_H */
