/* SPDX-License-Identifier: GPL-2.0 */
/* kallsyms for a kernel or module that came without symbols, as those of a recording do. */
#ifndef BRBED_RECORDED_H
#define BRBED_RECORDED_H

#include "symbolise/kallsyms.h"

/* A zeroed one falls back on the running kernel, where its build ID fits. */
struct recorded {
	struct kallsyms *kallsyms;
	bool is_users;
	bool tried_running;
	ARRAY(struct object) objects;
};

/* Uses the user's copy of kallsyms instead. */
int recorded_read(struct recorded *recorded, const char *path, struct error *error);
void recorded_destroy(struct recorded *recorded);

/* @object or, until the next call, a copy of it that has symbols. */
const struct object *recorded_symbols(struct recorded *recorded, const struct object *object);

#endif /* BRBED_RECORDED_H */
