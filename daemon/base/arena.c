// SPDX-License-Identifier: GPL-2.0
/* Many allocations that are freed together. */
#include "base/arena.h"

#define MIN_BLOCK_SIZE (16 * 1024UL)

struct arena_block {
	struct arena_block *older;
	char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	size = roundup(size, sizeof(uint64_t));
	if (!arena->newest || size > arena->left) {
		size_t block_size = MAX(size, MIN_BLOCK_SIZE);
		struct arena_block *block = calloc(1, sizeof(*block) + block_size);

		if (!block) {
			arena->failed = true;
			return NULL;
		}
		block->older = arena->newest;
		arena->newest = block;
		arena->left = block_size;
	}
	arena->left -= size;
	return arena->newest->bytes + arena->left;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	size_t size = strlen(text) + 1;
	char *copy = arena_alloc(arena, size);

	return copy ? memcpy(copy, text, size) : NULL;
}

void arena_destroy(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;

		arena->newest = block->older;
		free(block);
	}
}
