/* SPDX-License-Identifier: GPL-2.0 */
/* A function of a program or a library, as a uprobe needs to know it. */
#ifndef BRBED_USER_FUNCTION_H
#define BRBED_USER_FUNCTION_H

#include <stddef.h>
#include <stdint.h>

#include "probe_site.h"

#define DEPARTURE_MAX_TEXT 128

/* Where its arguments and its result are. */
enum convention {
	CONVENTION_C,
	CONVENTION_GO,
	CONVENTION_GO_STACK, /* Go's assembly, and all of Go before it used registers */
	NR_CONVENTIONS
};

struct user_function {
	const char *name;
	uint64_t file_offset;
	enum convention convention;
};

/* The instructions that stand for its entry, or for its return. */
struct probe_sites {
	char departure
		[DEPARTURE_MAX_TEXT]; /* such as "to strlen", for a tail call that has no probe */
	size_t count;
	struct probe_site all[];
};

#endif /* BRBED_USER_FUNCTION_H */
