/* SPDX-License-Identifier: GPL-2.0 */
/* Every open of a file that naming needs, since many of them take privilege. */
#ifndef BRBED_FILES_H
#define BRBED_FILES_H

#include "normalise/objects.h"

/* A file that the kernel writes, under /proc or /sys. NULL with errno set on failure. */
FILE *open_system_stream(const char *path);

/* Gives @object the build ID of a loaded @module or, for NULL, of the kernel, if there is one. */
void running_build_id(const char *module, struct object *object);

#endif /* BRBED_FILES_H */
