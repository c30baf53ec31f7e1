/* SPDX-License-Identifier: GPL-2.0 */
/* Writes the records that let a reader place a sample's addresses, just before that sample. */
#ifndef BRBED_ANNOUNCER_H
#define BRBED_ANNOUNCER_H

#include "recording/notes.h"
#include "recording/output.h"

struct announcer;

struct announcer *announcer_new(struct pipeline *pipeline, struct output *output);
void announcer_free(struct announcer *announcer);

/* Announces the thread of @raw, and the mappings of @addresses as they were at its time. */
void announce(struct announcer *announcer, const struct raw_snapshot *raw,
	      const uint64_t *addresses, size_t count);

/* Indexed by their numbers; those that were not announced have no `object`. */
const struct used_object *announced_objects(const struct announcer *announcer, size_t *count);

/* Writes the body of FEATURE_BUILD_IDS. */
void announce_build_ids(struct announcer *announcer);

#endif /* BRBED_ANNOUNCER_H */
