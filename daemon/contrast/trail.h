/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A history spelled out in the order in which it ran. A recorder keeps only taken branches, but
 * between two of them the code ran straight, so every condition on the way was not taken.
 */
#ifndef BRBED_TRAIL_H
#define BRBED_TRAIL_H

#include "aggregate/histories.h"
#include "base/array.h"
#include "contrast/arm64.h"
#include "contrast/contrast.h"

/* Enough for 64 runs of average length five times over. A longer trail loses its oldest part. */
#define TRAIL_MAX_MOMENTS 2048
#define NO_MOMENT	  (-1)

/* One instruction that ran. Without the code at hand, only branches are known to have. */
struct moment {
	place_t place;
	struct instruction instruction;
	bool is_condition;
	bool is_taken;
	bool follows_gap;    /* unseen code ran just before it */
	int8_t depth_change; /* 1 for a call, -1 for a return */
	uint16_t frame;	     /* one number for each run of a function */
	uint8_t standing;    /* a condition's enum standing, in contrast/shares.h */
};

struct known_condition {
	place_t place;
};

struct trail {
	const struct contrast_setting *setting;
	ARRAY(struct known_condition) known; /* sorted: those that any history shows taken */
	const struct machine_code *code;     /* the piece that was last needed */
	struct moment *moments;		     /* oldest first; the last is the hook, if known */
	int count;
	bool starts_at_entry;
	struct moment storage[TRAIL_MAX_MOMENTS];
};

int trail_init(struct trail *trail, const struct contrast_setting *setting,
	       const struct table *histories);
void trail_destroy(struct trail *trail);
void trail_follow(struct trail *trail, const struct history *history);

/* The instruction at any place, whether it ran or not. */
struct instruction trail_decode(struct trail *trail, place_t place);

/* The moment before @index in the same frame, past the calls that it made, or NO_MOMENT. */
int trail_previous(const struct trail *trail, int index);

/* The moment before @index, in its frame, that last wrote any of @registers, or NO_MOMENT. */
int trail_writer(const struct trail *trail, int index, uint32_t registers);

/* The oldest moment in the frame of @index. */
int trail_oldest(const struct trail *trail, int index);

/* Whether @index is the first moment of a function whose call is in sight. */
static inline bool trail_is_entry(const struct trail *trail, int index)
{
	return index ? trail->moments[index - 1].depth_change > 0 : trail->starts_at_entry;
}

/* Whether the moment before @index is the return from a function that this frame called. */
static inline bool trail_follows_return(const struct trail *trail, int index)
{
	return index > 0 && trail->moments[index - 1].depth_change < 0;
}

#endif /* BRBED_TRAIL_H */
