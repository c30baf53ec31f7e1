/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gates decide which program handles a hook's hits.
 *
 * The kernel cannot replace a tracing program in one step. So a reload attaches the successor
 * beside the old program, and for a while each hit runs both. Flipping one flag between them would
 * count a hit twice, or never, if it were caught between the two. Instead each CPU has its own
 * owner, and only the owning program changes it, while it is handling a hit: it alone knows on
 * which side of that hit the successor stands.
 */
#ifndef BRBED_ATTACH_GATES_H
#define BRBED_ATTACH_GATES_H

#include "base/base.h"
#include "state.h"
#include "trigger.h"

/* Tracepoints call their programs oldest first; trampolines, kprobes and uprobes newest first. */
static inline bool successor_runs_later(enum trigger_kind kind)
{
	return kind == TRIGGER_TRACEPOINT;
}

#endif /* BRBED_ATTACH_GATES_H */
