/* SPDX-License-Identifier: GPL-2.0 */
/* Gives a recording's events their streams, and feeds them its samples. */
#ifndef BRBED_REPLAY_H
#define BRBED_REPLAY_H

#include "recording/layout.h"
#include "recording/recording.h"

struct replay;

struct replay *replay_new(struct pipeline *pipeline, const struct recording_options *options,
			  struct header *header, struct layout *layout);
void replay_free(struct replay *replay);

/* Whether @event's samples are worth keeping for replay_sample(). */
bool replay_wants(const struct replay *replay, const struct event *event);

/* Adds a stream for each wanted event that lacks one. With none at all, says how to record one. */
int replay_add_streams(struct replay *replay, struct error *error);

int replay_sample(struct replay *replay, struct event *event, const struct record *record,
		  struct error *error);

/* Completes the streams, after the last sample. */
void replay_finish(struct replay *replay);

#endif /* BRBED_REPLAY_H */
