/* SPDX-License-Identifier: GPL-2.0 */
/* The main thread's side of the desk. */
#ifndef BRBED_PUBLISH_RECALL_H
#define BRBED_PUBLISH_RECALL_H

#include "publish/publisher.h"

/* A desk_answer_fn. Fails with -ENOENT if a reload has removed the trigger. */
int publisher_recall(void *publisher, const struct excerpt_request *request,
		     struct excerpt **excerpt);

#endif /* BRBED_PUBLISH_RECALL_H */
