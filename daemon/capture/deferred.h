/* SPDX-License-Identifier: GPL-2.0 */
/* A queue of ring records that wait for their code to be mapped, in memory of a fixed size. */
#ifndef BRBED_CAPTURE_DEFERRED_H
#define BRBED_CAPTURE_DEFERRED_H

#include "base/base.h"

/* 160 snapshots of 64 branches, or some thousand call stacks. */
#define DEFERRED_WORDS (32 * 1024)

/* Starts zeroed. Each record is a word with its size, and then its bytes. */
struct deferred {
	size_t first;
	size_t end;
	uint64_t words[DEFERRED_WORDS];
};

/* Returns false if it is full, as it then stays until it has been emptied. */
static inline bool deferred_push(struct deferred *queue, const void *record, size_t size)
{
	size_t end = queue->end + 1 + howmany(size, sizeof(uint64_t));

	if (end > DEFERRED_WORDS)
		return false;
	queue->words[queue->end] = size;
	memcpy(&queue->words[queue->end + 1], record, size);
	queue->end = end;
	return true;
}

/* NULL if it is empty. */
static inline const void *deferred_first(const struct deferred *queue, size_t *size)
{
	if (queue->first == queue->end)
		return NULL;
	*size = queue->words[queue->first];
	return &queue->words[queue->first + 1];
}

static inline void deferred_pop(struct deferred *queue)
{
	queue->first += 1 + howmany(queue->words[queue->first], sizeof(uint64_t));
	if (queue->first == queue->end)
		queue->first = queue->end = 0;
}

#endif /* BRBED_CAPTURE_DEFERRED_H */
