/* SPDX-License-Identifier: GPL-2.0 */
/* The names of a field's values: enumerators, errors, signals, system calls and cgroups. */
#ifndef BRBED_CONSTANTS_H
#define BRBED_CONSTANTS_H

#include "capture/fields.h"
#include "pipeline.h"

/* A number, or a name that means one for @field, as 64 bits of two's complement. */
int constant_parse(struct kernel *kernel, const struct field *field, const char *text,
		   uint64_t *value, struct error *error);

/* It copies what it needs, and so outlives @kernel. */
struct group_namer *group_namer_new(struct kernel *kernel, const struct field *field);

#endif /* BRBED_CONSTANTS_H */
