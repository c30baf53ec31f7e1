/* SPDX-License-Identifier: GPL-2.0 */
/* The bytes of a recording, from a file or a pipe, and the bar that shows how far they are read. */
#ifndef BRBED_RECORDING_INPUT_H
#define BRBED_RECORDING_INPUT_H

#include "recording/format.h"

struct input {
	int fd;
	bool seekable;
	bool shows_progress;
	uint64_t size; /* where it is seekable */
	uint64_t position;
	uint64_t drawn_ns; /* when the bar was last drawn, or 0 */
};

/* "-" is stdin. input_close() is due even after a failure. */
int input_open(struct input *input, const char *path, struct error *error);
void input_close(struct input *input);

/* Reads on from input->position. Gives less than @size only at the end. */
ssize_t input_read(struct input *input, void *out, size_t size, struct error *error);

/* Copies a pipe into a nameless file, behind the @size bytes at @start that it has given so far. */
int input_make_seekable(struct input *input, const void *start, size_t size, struct error *error);

bool input_holds(const struct input *input, const struct file_section *section);

/*
 * Reads @section of a seekable input into memory that the caller frees. @what names it in the
 * error, which is -EBADMSG if it lies past the end or is too large to be true.
 */
int input_load(struct input *input, const struct file_section *section, const char *what,
	       char **bytes, struct error *error);

#endif /* BRBED_RECORDING_INPUT_H */
