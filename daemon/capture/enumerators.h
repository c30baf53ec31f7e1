/* SPDX-License-Identifier: GPL-2.0 */
/* The enumerators of a type, as the running kernel numbers them. */
#ifndef BRBED_ENUMERATORS_H
#define BRBED_ENUMERATORS_H

#include "base/arena.h"
#include "base/array.h"
#include "capture/kernel.h"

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

#endif /* BRBED_ENUMERATORS_H */
