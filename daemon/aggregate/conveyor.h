/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Carries snapshots to a thread that tallies them, in their order. Reading a recording is half of
 * the work and counting the other, and on two cores neither pushes the other out of the cache.
 */
#ifndef BRBED_CONVEYOR_H
#define BRBED_CONVEYOR_H

#include "aggregate/tally.h"

struct conveyor;

int conveyor_new(struct conveyor **conveyor, struct error *error);
/* Waits for all to be counted. Until then, the tallies that it was given are the thread's alone. */
void conveyor_free(struct conveyor *conveyor);

/* As tally_add(), but later. The snapshot's frames are left out. */
void conveyor_add(struct conveyor *conveyor, struct tally *tally, const struct snapshot *snapshot,
		  const struct group *group);

#endif /* BRBED_CONVEYOR_H */
