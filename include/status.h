/* SPDX-License-Identifier: GPL-2.0 */
/* How capture is doing, apart from what it has captured. Plain data. */
#ifndef BRBED_STATUS_H
#define BRBED_STATUS_H

#include <assert.h>
#include <stddef.h>

#include "base/base.h"
#include "snapshot.h"

#define STATUS_MAX_LIMITS 32

/* What replies depend on, of the configuration in force. */
struct serve_settings {
	uint32_t history; /* seconds; 0 for a recording */
	uint32_t expose;  /* EXPOSE_* */
	size_t reply_limit;
};

/* What BPF programs call for a snapshot. */
enum snapshot_hook {
	HOOK_NONE,
	HOOK_HELPER,
	HOOK_KFUNC,
};

struct status {
	enum source source;
	enum snapshot_hook hook;
	char reason[1024];    /* why that source */
	uint32_t records;     /* in each CPU's recorder; 0 if unknown */
	uint32_t cpus_online; /* 0 for a recording */
	uint32_t cpus_recording;
	uint32_t lines_pending; /* places whose source line is still being looked up */
	struct serve_settings settings;
	size_t nr_limits;
	struct table_usage limits[STATUS_MAX_LIMITS];
};

#define STATUS_OF_RECORDING                                                   \
	{                                                                     \
		.source = SOURCE_RECORDING, .reason = "a recording was given" \
	}

/* Returns room for @count more. */
static inline struct table_usage *status_add_limits(struct status *status, size_t count)
{
	assert(status->nr_limits + count <= STATUS_MAX_LIMITS);
	status->nr_limits += count;
	return &status->limits[status->nr_limits - count];
}

#endif /* BRBED_STATUS_H */
