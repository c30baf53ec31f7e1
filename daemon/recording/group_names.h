/* SPDX-License-Identifier: GPL-2.0 */
/* A namer for the groups of a recording, which carries each one's name. */
#ifndef BRBED_GROUP_NAMES_H
#define BRBED_GROUP_NAMES_H

#include "aggregate/table.h"
#include "pipeline.h"

struct named_group {
	struct row row;
	struct group group;
	char name[GROUP_MAX_NAME];
};

/* A table of struct named_group. Past about 50,000 the rarest lose their names. */
int named_groups_init(struct table *table, const struct pipeline *pipeline);

struct group_namer *group_names_new(const struct pipeline *pipeline);
void group_names_learn(struct group_namer *namer, const struct group *group, const char *name);

#endif /* BRBED_GROUP_NAMES_H */
