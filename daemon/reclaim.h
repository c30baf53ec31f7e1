/* SPDX-License-Identifier: GPL-2.0 */
/* Frees the objects that nothing refers to any more. For the thread that makes the reports. */
#ifndef BRBED_RECLAIM_H
#define BRBED_RECLAIM_H

#include "pipeline.h"

/* Marks what that thread has to itself. NULL if it is not worth it yet, or for want of memory. */
struct object_marks *reclaim_begin(const struct pipeline *pipeline);
/* Does the rest, while capture waits. Frees @marks, which may be NULL. */
void reclaim_finish(struct pipeline *pipeline, struct object_marks *marks);

#endif /* BRBED_RECLAIM_H */
