/* SPDX-License-Identifier: GPL-2.0 */
/* Calls the attacher wherever it is. Each is as in attacher.h, but a @attacher of NULL means the monitor's. */
#ifndef BRBED_CAPTURE_RELAY_H
#define BRBED_CAPTURE_RELAY_H

#include "privileged/attach/attacher.h"

int relay_open_map(struct attacher *attacher, enum attacher_map map, struct error *error);
/* The monitor goes by its own copy of @config, and chooses the tolerance itself. */
int relay_prepare(struct attacher *attacher, const struct config *config, enum tolerance tolerance,
		  struct attacher_plan *plan, struct error *error);
/* The caller frees @facts. */
int relay_describe(struct attacher *attacher, size_t index, struct trigger_facts **facts,
		   struct error *error);
void relay_commit(struct attacher *attacher);
void relay_abandon(struct attacher *attacher);
int relay_count(struct attacher *attacher, struct attacher_counts *counts);

#endif /* BRBED_CAPTURE_RELAY_H */
