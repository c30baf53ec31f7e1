/* SPDX-License-Identifier: GPL-2.0 */
/* A token bucket whose tokens are time: each use costs some, and time pays that back. */
#ifndef BRBED_BASE_TOKEN_BUCKET_H
#define BRBED_BASE_TOKEN_BUCKET_H

#include "base/base.h"

/* Starts zeroed, which is full. */
struct token_bucket {
	uint64_t full_at_ns;
};

/* @burst_ns is how much a full one holds. */
static inline bool bucket_is_empty(const struct token_bucket *bucket, uint64_t now_ns,
				   uint64_t burst_ns)
{
	return bucket->full_at_ns > now_ns + burst_ns;
}

static inline void bucket_spend(struct token_bucket *bucket, uint64_t now_ns, uint64_t cost_ns)
{
	bucket->full_at_ns = MAX(bucket->full_at_ns, now_ns) + cost_ns;
}

#endif /* BRBED_BASE_TOKEN_BUCKET_H */
