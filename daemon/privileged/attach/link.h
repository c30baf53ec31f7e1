/* SPDX-License-Identifier: GPL-2.0 */
/* Attaches a loaded program to a hook in the kernel. */
#ifndef BRBED_ATTACH_LINK_H
#define BRBED_ATTACH_LINK_H

#include "privileged/attach/cpu_events.h"
#include "privileged/resolve/hook.h"

/* It lasts until hook_link_close(), or until this process ends: nothing is pinned. */
struct hook_link {
	int fd;			    /* a link or a perf event, or -1 */
	struct cpu_events *samples; /* or NULL */
};

/*
 * @branches is the filter that samples should record with, or 0 for none. Returns -ENOENT for a
 * tracepoint that does not exist.
 */
int attach(const struct hook *hook, int program_fd, uint32_t branches, struct hook_link *link,
	   struct error *error);
void hook_link_close(struct hook_link *link);
DEFINE_DESTROY(struct hook_link, hook_link_close)

#endif /* BRBED_ATTACH_LINK_H */
