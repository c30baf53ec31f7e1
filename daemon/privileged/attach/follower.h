/* SPDX-License-Identifier: GPL-2.0 */
/* Follows `-- COMMAND` and all that it starts, so that filters can let only them through. */
#ifndef BRBED_ATTACH_FOLLOWER_H
#define BRBED_ATTACH_FOLLOWER_H

#include "privileged/attach/prologue.h"

struct follower;

/* Tells @context where the set of threads is. Programs loaded after that test against it. */
int follower_new(struct kernel *kernel, struct program_context *context, struct follower **follower,
		 struct error *error);
void follower_free(struct follower *follower);
DEFINE_CLEANUP(struct follower *, follower_free)

/* Call it after attaching the triggers: on a hook that both use, theirs should run first. */
int follower_attach(struct follower *follower, struct error *error);

/* For the child to call between fork() and exec(). It counts from the exec() on. */
int follower_enlist(struct follower *follower);

/* Whether one of the command's processes has been without perf events since its exec(). */
bool follower_lacks_events(const struct follower *follower);

#endif /* BRBED_ATTACH_FOLLOWER_H */
