/* SPDX-License-Identifier: GPL-2.0 */
/* Many allocations that are freed together. A zeroed struct arena is an empty one. */
#ifndef BRBED_BASE_ARENA_H
#define BRBED_BASE_ARENA_H

#include "base/base.h"

struct arena {
	struct arena_block *newest;
	size_t left;
	bool failed; /* sticks, so that a caller can check once, at the end */
};

/* Zeroed, and aligned for pointers and 64-bit numbers. */
void *arena_alloc(struct arena *arena, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
void arena_destroy(struct arena *arena);

#endif /* BRBED_BASE_ARENA_H */
