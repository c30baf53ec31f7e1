// SPDX-License-Identifier: GPL-2.0
/* Calls the attacher, in this process or in the monitor. */
#include "capture/relay.h"
#include "worker/worker.h"

int relay_open_map(struct attacher *attacher, enum attacher_map map, struct error *error)
{
	if (attacher)
		return attacher_open_map(attacher, map, error);
	return monitor_ask(&(struct question){ .kind = ASK_MAP, .number = map }, NULL, 0, error);
}

int relay_prepare(struct attacher *attacher, const struct config *config, enum tolerance tolerance,
		  struct attacher_plan *plan, struct error *error)
{
	if (attacher)
		return attacher_prepare(attacher, config, tolerance, plan, error);
	return monitor_ask(&(struct question){ .kind = ASK_PREPARE }, plan, sizeof(*plan), error);
}

int relay_describe(struct attacher *attacher, size_t index, struct trigger_facts **facts,
		   struct error *error)
{
	const struct question question = { .kind = ASK_DESCRIBE, .number = index };
	const struct trigger_facts *own;
	void *copy = NULL;
	ssize_t size = attacher ? attacher_describe(attacher, index, &own) :
				  monitor_fetch_new(&question, &copy, error);

	if (size < 0)
		return size;
	if (attacher) {
		copy = malloc(size);
		if (!copy)
			return error_no_memory(error);
		memcpy(copy, own, size);
	}
	*facts = copy;
	return 0;
}

/* The next two fail only if the monitor has died, and then this process is about to. */
void relay_commit(struct attacher *attacher)
{
	if (attacher)
		attacher_commit(attacher);
	else
		monitor_ask(&(struct question){ .kind = ASK_COMMIT }, NULL, 0, NULL);
}

void relay_abandon(struct attacher *attacher)
{
	if (attacher)
		attacher_abandon(attacher);
	else
		monitor_ask(&(struct question){ .kind = ASK_ABANDON }, NULL, 0, NULL);
}

int relay_count(struct attacher *attacher, struct attacher_counts *counts)
{
	if (!attacher)
		return monitor_ask(&(struct question){ .kind = ASK_COUNTS }, counts,
				   sizeof(*counts), NULL);
	attacher_count(attacher, counts);
	return 0;
}
