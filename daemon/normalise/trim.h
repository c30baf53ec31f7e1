/* SPDX-License-Identifier: GPL-2.0 */
/* Removes probe branches and probe frames from a live snapshot. */
#ifndef BRBED_TRIM_H
#define BRBED_TRIM_H

#include "normalise/machinery.h"
#include "normalise/normaliser.h"

/* Sets its hook, nr_probe_branches and interrupted. Takes RECORD_MAX_BRANCHES at most. */
void trim_branches(struct machinery *machinery, const struct normalise_rules *rules,
		   const struct raw_snapshot *raw, struct snapshot *snapshot);
void trim_frames(struct machinery *machinery, struct snapshot *snapshot);

#endif /* BRBED_TRIM_H */
