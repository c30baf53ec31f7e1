/* SPDX-License-Identifier: GPL-2.0 */
/* The build IDs that a recording lists for its files. A zeroed struct build_ids is empty. */
#ifndef BRBED_BUILD_IDS_H
#define BRBED_BUILD_IDS_H

#include <limits.h>

#include "normalise/objects.h"
#include "recording/cursor.h"

#define BUILD_IDS_MAX OBJECTS_MAX

struct build_ids {
	void *tree;
	size_t count;
};

int build_ids_add(struct build_ids *build_ids, struct record record, struct error *error);
void build_ids_destroy(struct build_ids *build_ids);

/* Gives @object the build ID listed for its name, if there is one. */
void build_ids_fill(const struct build_ids *build_ids, struct object *object);

/*
 * The name of the kernel's or a module's object, from any of the names that perf gives its file.
 * Returns a constant or @buffer, and NULL for any other file.
 */
const char *kernel_object_name(const char *file, char buffer[NAME_MAX]);

#endif /* BRBED_BUILD_IDS_H */
