/* SPDX-License-Identifier: GPL-2.0 */
/* Follows a constant, such as an errno, from the instruction that loads it along a trail. */
#ifndef BRBED_VALUE_H
#define BRBED_VALUE_H

#include "contrast/trail.h"
#include "normalise/perf_abi.h"

/* Where the value is. */
struct holders {
	uint32_t registers;
	uint32_t derived; /* the registers and flags that were computed from it */
	bool in_memory;	  /* at `offset` from register `base`; only the latest store is followed */
	uint8_t base;
	int32_t offset;
};

struct value {
	int32_t number;
	bool is_older; /* it was loaded out of sight, and `birth` is its function's oldest moment */
	int birth;     /* the moment that loads it */
	int end;       /* the moment by which it must have arrived */
	int selection; /* a moment that chose it over another without a branch, or NO_MOMENT */
	struct holders before[TRAIL_MAX_MOMENTS]; /* each moment up to `end` */
};

static inline bool is_errno(int32_t number)
{
	return number < 0 && number >= -MAX_ERRNO;
}

static inline const struct holders *value_before(const struct value *value, int index)
{
	static const struct holders none;

	return index > value->birth - value->is_older ? &value->before[index] : &none;
}

/* Applies one instruction other than a call or a return. */
void holders_step(struct holders *holders, const struct instruction *instruction);
/* Leaves what a call that is not followed leaves. */
void holders_skip_call(struct holders *holders);

/* Finds where the @number came from that the hook saw, in x0 if @is_result. */
bool value_find(struct value *value, const struct trail *trail, int32_t number, bool is_result);
/* Finds the constant, whatever it is, that the return at moment @end gives. */
bool value_find_result(struct value *value, const struct trail *trail, int end);

/* The return whose result the moment @index uses, or NO_MOMENT. */
int value_source(const struct trail *trail, int index);

#endif /* BRBED_VALUE_H */
