/* SPDX-License-Identifier: GPL-2.0 */
/* Where other threads ask the main thread for excerpts, one at a time. */
#ifndef BRBED_PUBLISH_DESK_H
#define BRBED_PUBLISH_DESK_H

#include <pthread.h>

#include "report/periods.h"

#define DESK_PATIENCE_SECONDS 15

struct desk {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct inquiry *waiting;
};

#define DESK_INIT                                                                      \
	{                                                                              \
		.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER \
	}

/* One thread's place at a desk. */
struct visitor {
	struct desk *desk;
	bool is_dismissed;
};

/* Fails as the answer did, or with -ETIMEDOUT or -ECANCELED if its turn never came. */
int desk_ask(struct visitor *visitor, const struct excerpt_request *request,
	     struct excerpt **excerpt);
/* Ends its wait, and refuses all its further requests. */
void desk_dismiss(struct visitor *visitor);

typedef int (*desk_answer_fn)(void *context, const struct excerpt_request *request,
			      struct excerpt **excerpt);

/* Answers the request that is waiting, if any. */
void desk_serve(struct desk *desk, desk_answer_fn answer, void *context);

#endif /* BRBED_PUBLISH_DESK_H */
