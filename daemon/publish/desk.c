// SPDX-License-Identifier: GPL-2.0
/* Where other threads ask the main thread for excerpts. */
#include "base/wake.h"
#include "publish/desk.h"

/* It lives on the asker's stack, so the asker stays from when it is taken until it is answered. */
struct inquiry {
	const struct excerpt_request *request;
	struct excerpt **excerpt;
	bool is_taken;
	bool is_answered;
	int err;
};

static int wait_for_turn(struct visitor *visitor, struct inquiry *inquiry)
{
	struct timespec deadline = timespec_of(monotonic_ns() + DESK_PATIENCE_SECONDS * NS_PER_SEC);
	struct desk *desk = visitor->desk;
	int err = 0;

	while (!inquiry->is_taken && !err && !visitor->is_dismissed) {
		if (!desk->waiting) {
			desk->waiting = inquiry;
			wake_main_thread();
		}
		err = pthread_cond_clockwait(&desk->changed, &desk->lock, CLOCK_MONOTONIC,
					     &deadline);
	}
	if (desk->waiting == inquiry) {
		desk->waiting = NULL;
		pthread_cond_broadcast(&desk->changed);
	}
	if (inquiry->is_taken)
		return 0;
	return visitor->is_dismissed ? -ECANCELED : -ETIMEDOUT;
}

int desk_ask(struct visitor *visitor, const struct excerpt_request *request,
	     struct excerpt **excerpt)
{
	struct inquiry inquiry = { .request = request, .excerpt = excerpt };
	struct desk *desk = visitor->desk;
	int err;

	pthread_mutex_lock(&desk->lock);
	err = wait_for_turn(visitor, &inquiry);
	while (!err && !inquiry.is_answered)
		pthread_cond_wait(&desk->changed, &desk->lock);
	pthread_mutex_unlock(&desk->lock);
	return err ?: inquiry.err;
}

void desk_dismiss(struct visitor *visitor)
{
	pthread_mutex_lock(&visitor->desk->lock);
	visitor->is_dismissed = true;
	pthread_cond_broadcast(&visitor->desk->changed);
	pthread_mutex_unlock(&visitor->desk->lock);
}

void desk_serve(struct desk *desk, desk_answer_fn answer, void *context)
{
	struct inquiry *inquiry;

	pthread_mutex_lock(&desk->lock);
	inquiry = take_ptr(desk->waiting);
	if (inquiry) {
		inquiry->is_taken = true;
		pthread_mutex_unlock(&desk->lock);
		inquiry->err = answer(context, inquiry->request, inquiry->excerpt);
		pthread_mutex_lock(&desk->lock);
		inquiry->is_answered = true;
		pthread_cond_broadcast(&desk->changed);
	}
	pthread_mutex_unlock(&desk->lock);
}
