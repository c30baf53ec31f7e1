/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Walks bytes that nobody vouches for, at any alignment. Reading past the end gives zeros and sets
 * `overrun`, so a parser checks once, when it is done.
 */
#ifndef BRBED_PERF_CURSOR_H
#define BRBED_PERF_CURSOR_H

#include <linux/perf_event.h>

#include "base/base.h"

struct cursor {
	const char *at;
	size_t left;
	bool overrun;
};

struct perf_record {
	struct perf_event_header header;
	struct cursor body;
};

/* Steps over @count items. Returns the first, or NULL if they are not all there. */
static inline const char *cursor_skip(struct cursor *cursor, uint64_t count, size_t item_size)
{
	const char *first = cursor->at;
	size_t size;

	if (__builtin_mul_overflow(count, item_size, &size) || size > cursor->left) {
		cursor->overrun = true;
		cursor->left = 0;
		return NULL;
	}
	cursor->at += size;
	cursor->left -= size;
	return first;
}

static inline void cursor_read(struct cursor *cursor, void *out, size_t size)
{
	const char *bytes = cursor_skip(cursor, size, 1);

	if (bytes)
		memcpy(out, bytes, size);
	else
		memset(out, 0, size);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	uint32_t value;

	cursor_read(cursor, &value, sizeof(value));
	return value;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	uint64_t value;

	cursor_read(cursor, &value, sizeof(value));
	return value;
}

/* Splits off the next @size bytes. */
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t size)
{
	const char *bytes = cursor_skip(cursor, size, 1);

	return (struct cursor){ bytes, bytes ? size : 0, !bytes };
}

/* A string that ends in a NUL; "" if it does not. */
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t length = cursor->left ? strnlen(cursor->at, cursor->left) : 0;

	return cursor_skip(cursor, length + 1, 1) ?: "";
}

/* A string behind its padded size, as features hold them. */
static inline const char *cursor_sized_string(struct cursor *cursor)
{
	struct cursor padded = cursor_part(cursor, cursor_u32(cursor));

	return cursor_string(&padded);
}

/* @bytes must hold a whole record. */
static inline struct perf_record record_at(const char *bytes)
{
	struct perf_record record;

	memcpy(&record.header, bytes, sizeof(record.header));
	record.body = (struct cursor){ bytes + sizeof(record.header),
				       record.header.size - sizeof(record.header), false };
	return record;
}

#endif /* BRBED_PERF_CURSOR_H */
