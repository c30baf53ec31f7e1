/* SPDX-License-Identifier: GPL-2.0 */
/* The names of a field's values: enumerators, errors, signals, system calls and cgroups. */
#ifndef BRBED_CONSTANTS_H
#define BRBED_CONSTANTS_H

#include "capture/fields.h"

/* A number, or a name that means one for @field, as 64 bits of two's complement. */
int constant_parse(struct kernel *kernel, const struct field *field, const char *text,
		   uint64_t *value, struct error *error);

/* Such as "EINVAL", or NULL. */
const char *errno_name(uint64_t number);

#endif /* BRBED_CONSTANTS_H */
