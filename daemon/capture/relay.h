/* SPDX-License-Identifier: GPL-2.0 */
/* Calls the rig wherever it is. Each is as in rig.h, but a @rig of NULL means the monitor's. */
#ifndef BRBED_RELAY_H
#define BRBED_RELAY_H

#include "capture/rig.h"

int relay_open_map(struct rig *rig, enum rig_map map, struct error *error);
/* The monitor goes by its own copy of @config, and chooses the tolerance itself. */
int relay_prepare(struct rig *rig, const struct config *config, enum tolerance tolerance,
		  struct rig_plan *plan, struct error *error);
/* The caller frees @facts. */
int relay_describe(struct rig *rig, size_t index, struct trigger_facts **facts,
		   struct error *error);
void relay_commit(struct rig *rig);
void relay_abandon(struct rig *rig);
int relay_count(struct rig *rig, struct rig_counts *counts);

#endif /* BRBED_RELAY_H */
