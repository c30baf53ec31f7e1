// SPDX-License-Identifier: GPL-2.0
/* A CPU has one recorder, which keeps what any trigger asks for. */
#include "config/mix.h"
#include "normalise/perf_abi.h"

enum mix_effect mix_effect(const struct trigger *trigger, const struct trigger *other,
			   struct error *why)
{
	uint32_t extra = other->branches & ~trigger->branches;

	if (extra & PERF_SAMPLE_BRANCH_KERNEL)
		return error_set(
			why, MIX_ERASES,
			"'%s' wants user branches only, but '%s' makes the CPU record the kernel's too, which would push them all out before the snapshot; run the two at different times",
			trigger->name, other->name);
	if (filter_types(other->branches) & ~filter_types(trigger->branches))
		return error_set(
			why, MIX_SHORTENS,
			"'%s' makes the CPU record kinds of branch that '%s' does not want, which shortens its history; give both the same branches",
			other->name, trigger->name);
	return MIX_HARMLESS;
}
