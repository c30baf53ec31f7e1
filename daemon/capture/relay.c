// SPDX-License-Identifier: GPL-2.0
/* Calls the rig, in this process or in the monitor. */
#include "capture/relay.h"
#include "privilege/client.h"

int relay_open_map(struct rig *rig, enum rig_map map, struct error *error)
{
	if (rig)
		return rig_open_map(rig, map, error);
	return monitor_ask(&(struct question){ .kind = ASK_MAP, .number = map }, NULL, 0, error);
}

int relay_prepare(struct rig *rig, const struct config *config, enum tolerance tolerance,
		  struct rig_plan *plan, struct error *error)
{
	if (rig)
		return rig_prepare(rig, config, tolerance, plan, error);
	return monitor_ask(&(struct question){ .kind = ASK_PREPARE }, plan, sizeof(*plan), error);
}

int relay_describe(struct rig *rig, size_t index, struct trigger_facts **facts, struct error *error)
{
	const struct question question = { .kind = ASK_DESCRIBE, .number = index };
	const struct trigger_facts *own;
	void *copy = NULL;
	ssize_t size =
		rig ? rig_describe(rig, index, &own) : monitor_fetch_new(&question, &copy, error);

	if (size < 0)
		return size;
	if (rig) {
		copy = malloc(size);
		if (!copy)
			return error_no_memory(error);
		memcpy(copy, own, size);
	}
	*facts = copy;
	return 0;
}

/* The next two fail only if the monitor has died, and then this process is about to. */
void relay_commit(struct rig *rig)
{
	if (rig)
		rig_commit(rig);
	else
		monitor_ask(&(struct question){ .kind = ASK_COMMIT }, NULL, 0, NULL);
}

void relay_abandon(struct rig *rig)
{
	if (rig)
		rig_abandon(rig);
	else
		monitor_ask(&(struct question){ .kind = ASK_ABANDON }, NULL, 0, NULL);
}

int relay_count(struct rig *rig, struct rig_counts *counts)
{
	if (!rig)
		return monitor_ask(&(struct question){ .kind = ASK_COUNTS }, counts,
				   sizeof(*counts), NULL);
	rig_count(rig, counts);
	return 0;
}
