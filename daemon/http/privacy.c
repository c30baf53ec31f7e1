// SPDX-License-Identifier: GPL-2.0
/* What strangers get of private triggers. */
#include "http/privacy.h"

bool privacy_applies(const struct edition *edition)
{
	for (size_t i = 0; i < edition->report.nr_triggers; i++)
		if (edition->report.triggers[i].privacy != PRIVACY_PUBLIC)
			return privacy_is_on(&edition->status.settings);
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

void privacy_withhold(struct report *report)
{
	for (size_t i = 0; i < report->nr_triggers; i++)
		if (report->triggers[i].privacy != PRIVACY_PUBLIC)
			report->triggers[i] = public_part(&report->triggers[i], i + 1);
}

int privacy_withhold_in_copy(struct report *report)
{
	size_t size = report->nr_triggers * sizeof(*report->triggers);
	struct report_trigger *copy = malloc(size);

	if (!copy)
		return -ENOMEM;
	report->triggers = memcpy(copy, report->triggers, size);
	privacy_withhold(report);
	return 0;
}
