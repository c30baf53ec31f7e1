/* SPDX-License-Identifier: GPL-2.0 */
/* The names of a field's values: enumerators, errors, signals, system calls and cgroups. */
#ifndef BRBED_RESOLVE_CONSTANTS_H
#define BRBED_RESOLVE_CONSTANTS_H

#include "base/arena.h"
#include "base/array.h"
#include "host/kernel.h"
#include "privileged/resolve/fields.h"

/* A number, or a name that means one for @field, as 64 bits of two's complement. */
int constant_parse(struct kernel *kernel, const struct field *field, const char *text,
		   uint64_t *value, struct error *error);

/* Such as "EINVAL", or NULL. */
const char *errno_name(uint64_t number);

/* The enumerators of a type, as the running kernel numbers them. */

struct enumerator {
	uint64_t value;
	const char *name;
	const char *short_name; /* NO_SOCKET for SKB_DROP_REASON_NO_SOCKET */
};

/* Starts zeroed. */
struct enumerators {
	ARRAY(struct enumerator) all;
	struct arena names;
};

int enumerators_load(struct enumerators *enumerators, struct kernel *kernel, struct type_ref type);
void enumerators_destroy(struct enumerators *enumerators);
DEFINE_DESTROY(struct enumerators, enumerators_destroy)

/* Looks through every enum of the kernel and its modules. */
bool enumerator_find_anywhere(struct kernel *kernel, const char *name, uint64_t *value);

#endif /* BRBED_RESOLVE_CONSTANTS_H */
