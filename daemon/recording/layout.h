/* SPDX-License-Identifier: GPL-2.0 */
/* Replays a recording's processes and mappings into the tables, as the watcher does live. */
#ifndef BRBED_LAYOUT_H
#define BRBED_LAYOUT_H

#include "aggregate/table.h"
#include "recording/header.h"

struct layout {
	struct objects *objects;
	struct mappings *mappings;
	const struct header *header;
	struct table threads;
	uint64_t nr_refused; /* changes that the tables had no room for */
};

int layout_init(struct layout *layout, struct pipeline *pipeline, const struct header *header);
void layout_destroy(struct layout *layout);

/* Whether layout_take() has a use for records of @type. */
bool layout_wants(uint32_t type);
/* Fails with -EBADMSG or -ENOMEM. */
int layout_take(struct layout *layout, struct record record, uint64_t time);

/* COMM_SIZE bytes, valid until the next call; NULL if the recording has not named the thread. */
const char *layout_comm(struct layout *layout, uint32_t tid);

#endif /* BRBED_LAYOUT_H */
