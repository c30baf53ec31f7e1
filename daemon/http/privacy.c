// SPDX-License-Identifier: GPL-2.0
/* What strangers get of private triggers: their names and their counts of hits. */
#include "http/routes.h"

bool privacy_applies(const struct summary *summary)
{
	for (size_t i = 0; i < summary->report->nr_triggers; i++)
		if (summary->report->triggers[i].privacy != PRIVACY_PUBLIC)
			return !(summary->status.settings.expose & EXPOSE_PROCESSES);
	return false;
}

/* It copies what may be shown, so that a new member is withheld until it is added here. */
static struct report_trigger public_part(const struct report_trigger *whole, size_t number)
{
	struct report_trigger part = {
		.trigger.kind = whole->trigger.kind,
		.source = whole->source,
		.privacy = whole->privacy,
		.is_withheld = true,
		.failure = whole->failure ? "brbed's log says why" : NULL,
		.start = whole->start,
		.totals.snapshots = whole->totals.snapshots,
		.truncated = true,
	};

	memcpy(part.hits, whole->hits, sizeof(part.hits));
	/* A name can be made of a program's path. A live trigger's is on a command line for all to see. */
	if (whole->privacy == PRIVACY_RECORDED && strchr(whole->trigger.on, '/'))
		snprintf(part.trigger.name, sizeof(part.trigger.name), "event_%zu", number);
	else
		memcpy(part.trigger.name, whole->trigger.name, sizeof(part.trigger.name));
	return part;
}

struct report *privacy_withhold(const struct report *report)
{
	struct report *copy =
		malloc(sizeof(*copy) + report->nr_triggers * sizeof(*report->triggers));

	if (!copy)
		return NULL;
	*copy = (struct report){ report->end, report->nr_triggers, (void *)(copy + 1) };
	for (size_t i = 0; i < report->nr_triggers; i++) {
		const struct report_trigger *whole = &report->triggers[i];

		copy->triggers[i] =
			whole->privacy == PRIVACY_PUBLIC ? *whole : public_part(whole, i + 1);
	}
	return copy;
}
