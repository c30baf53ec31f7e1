/* SPDX-License-Identifier: GPL-2.0 */
/* The syntax of `where`. What its names mean is up to the hook: see resolve/filter.h. */
#ifndef BRBED_CONFIG_WHERE_H
#define BRBED_CONFIG_WHERE_H

#include "base/base.h"
#include "trigger.h"

#define WHERE_MAX_COMPARISONS 16

enum relation {
	RELATION_EQUAL,
	RELATION_NOT_EQUAL,
	RELATION_LESS,
	RELATION_LESS_EQUAL,
	RELATION_GREATER,
	RELATION_GREATER_EQUAL,
	RELATION_SHARES_BITS,
};

struct comparison {
	char field[TRIGGER_MAX_WORD];
	enum relation relation;
	char value[TRIGGER_MAX_TEXT]; /* without its quotes */
};

struct where {
	size_t count;
	struct comparison comparisons[WHERE_MAX_COMPARISONS];
};

/* Empty text has no comparisons, and lets everything through. */
int where_parse(const char *text, struct where *where, struct error *error);

/*
 * An error about a filter may quote it, and says "where: " first. This cuts that part off, for
 * readers who may not see filters.
 */
void where_conceal(char *error_text, size_t size);

#endif /* BRBED_CONFIG_WHERE_H */
