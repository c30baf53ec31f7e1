/* SPDX-License-Identifier: GPL-2.0 */
/* A trigger, resolved against the running kernel: its hooks, and its filter at each of them. */
#ifndef BRBED_BINDING_H
#define BRBED_BINDING_H

#include "capture/filter.h"
#include "pipeline.h"

struct bound_hook {
	struct filter filter;
	bool usable; /* cleared when the kernel refuses the hook */
};

struct binding {
	struct hook_list hooks;
	struct bound_hook *bound; /* one for each hook */
	struct field by;	  /* valid only as long as the struct kernel is */

	/* The rest is set by the binding's owner. */
	struct stream *stream;
	uint32_t slot;
	uint32_t flags;		    /* TAG_* */
	uint64_t seen[NR_OUTCOMES]; /* of the slot's counters, which are never reset */
};

/* Attaches nothing. @binding starts zeroed, and wants binding_destroy() even after a failure. */
int binding_resolve(struct binding *binding, struct kernel *kernel, struct symboliser *symboliser,
		    const struct trigger *trigger, struct error *error);
void binding_destroy(struct binding *binding);
DEFINE_DESTROY(struct binding, binding_destroy)

/* Says which trigger @error is about, and where it was written. */
void error_prefix_trigger(struct error *error, const struct trigger *trigger);

#endif /* BRBED_BINDING_H */
