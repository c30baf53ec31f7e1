// SPDX-License-Identifier: GPL-2.0
/* Finds source lines on a thread of its own. */
#include <pthread.h>

#include "aggregate/table.h"
#include "report/annotator.h"
#include "symbolise/names.h"

/* What does not fit is asked for again by the next report. */
#define QUEUE_SIZE 16384
/* A debug package may be installed while the daemon runs. */
#define ASK_AGAIN_NS (60 * NS_PER_SEC)

struct question {
	place_t place;
	uint64_t serial : 63; /* of its object */
	uint64_t is_return : 1;
};

struct answer {
	struct row row;
	struct question question;
	const struct place_name *name;
	uint64_t asked_ns; /* 0 if never */
	bool was_prominent;
};

struct queue {
	uint64_t nr_asked;
	uint64_t nr_answered;
	struct question questions[QUEUE_SIZE];
};

struct annotator {
	const struct objects *objects;
	struct symboliser *symboliser; /* the thread's alone */
	pthread_t thread;
	bool started;

	pthread_mutex_t lock; /* never held during a look-up */
	pthread_cond_t changed;
	bool stopping;
	bool has_news;
	struct names *names; /* where the answers' names live */
	uint64_t now_ns;     /* as of the last annotator_hold() */
	struct table answers;
	struct queue prominent;
	struct queue others;
};

static size_t queue_length(const struct queue *queue)
{
	return queue->nr_asked - queue->nr_answered;
}

static size_t count_pending(const struct annotator *annotator)
{
	return queue_length(&annotator->prominent) + queue_length(&annotator->others);
}

/* Returns false once @deadline_ns has passed. */
static bool wait_for_change(struct annotator *annotator, uint64_t deadline_ns)
{
	struct timespec deadline = timespec_of(deadline_ns);

	return !pthread_cond_clockwait(&annotator->changed, &annotator->lock, CLOCK_MONOTONIC,
				       &deadline);
}

/* Takes over the reference to @names. */
static void move_to(struct annotator *annotator, struct names *names)
{
	if (names != annotator->names) {
		table_clear(&annotator->answers);
		/* So that a report asks again for those in use, which keeps them. */
		annotator->has_news = true;
	}
	names_release(annotator->names);
	annotator->names = names;
}

static void answer_one(struct annotator *annotator)
{
	struct queue *queue =
		queue_length(&annotator->prominent) ? &annotator->prominent : &annotator->others;
	struct question question = queue->questions[queue->nr_answered % QUEUE_SIZE];
	const struct place_name *name;
	struct answer *answer;
	struct names *names;

	pthread_mutex_unlock(&annotator->lock);
	names = names_hold(annotator->symboliser);
	name = symboliser_name(annotator->symboliser, question.place, question.is_return);
	pthread_mutex_lock(&annotator->lock);

	move_to(annotator, names);
	answer = table_count(&annotator->answers, &question, 1);
	annotator->has_news |= answer->name != name && (name->file || name->link_address);
	answer->name = name;
	queue->nr_answered++;
	if (!count_pending(annotator))
		pthread_cond_broadcast(&annotator->changed);
}

/* Returns when to do it again. */
static uint64_t tidy(struct annotator *annotator)
{
	uint64_t wait_ns;

	pthread_mutex_unlock(&annotator->lock);
	wait_ns = symboliser_tidy(annotator->symboliser);
	pthread_mutex_lock(&annotator->lock);
	return monotonic_ns() + wait_ns;
}

static void *run(void *context)
{
	struct annotator *annotator = context;

	pthread_setname_np(pthread_self(), "brbed-lines");
	pthread_mutex_lock(&annotator->lock);
	while (!annotator->stopping) {
		uint64_t due_ns = tidy(annotator);

		if (count_pending(annotator))
			answer_one(annotator);
		else if (!annotator->stopping)
			wait_for_change(annotator, due_ns);
	}
	pthread_mutex_unlock(&annotator->lock);
	return NULL;
}

struct names *annotator_hold(struct annotator *annotator)
{
	struct names *names;

	pthread_mutex_lock(&annotator->lock);
	annotator->has_news = false;
	annotator->now_ns = monotonic_ns();
	names = names_get(annotator->names);
	pthread_mutex_unlock(&annotator->lock);
	return names;
}

static bool is_worth_asking(const struct annotator *annotator, const struct answer *answer,
			    bool is_prominent)
{
	if (!answer->name)
		return !answer->asked_ns || (is_prominent && !answer->was_prominent);
	return !answer->name->file && annotator->now_ns - answer->asked_ns > ASK_AGAIN_NS;
}

const struct place_name *annotator_find(struct annotator *annotator, const struct names *held,
					place_t place, bool is_return, bool is_prominent)
{
	struct queue *queue = is_prominent ? &annotator->prominent : &annotator->others;
	struct question question = { place,
				     objects_get(annotator->objects, place_object(place))->serial,
				     is_return };
	const struct place_name *name;
	struct answer *answer;

	if (!place_is_mapped(place))
		return NULL;
	pthread_mutex_lock(&annotator->lock);
	answer = table_count(&annotator->answers, &question, 1);
	if (queue_length(queue) < QUEUE_SIZE && is_worth_asking(annotator, answer, is_prominent)) {
		answer->was_prominent |= is_prominent;
		answer->asked_ns = annotator->now_ns;
		queue->questions[queue->nr_asked++ % QUEUE_SIZE] = question;
		pthread_cond_broadcast(&annotator->changed);
	}
	name = held == annotator->names ? answer->name : NULL;
	pthread_mutex_unlock(&annotator->lock);
	/* The file may have gone since the caller's own symboliser read it. */
	return name && (name->symbol || name->file || name->link_address) ? name : NULL;
}

static void mark_queue(const struct queue *queue, struct object_marks *marks)
{
	for (uint64_t i = queue->nr_answered; i < queue->nr_asked; i++)
		object_mark(marks, place_object(queue->questions[i % QUEUE_SIZE].place));
}

void annotator_mark_objects(struct annotator *annotator, struct object_marks *marks)
{
	pthread_mutex_lock(&annotator->lock);
	mark_queue(&annotator->prominent, marks);
	mark_queue(&annotator->others, marks);
	pthread_mutex_unlock(&annotator->lock);
}

size_t annotator_wait(struct annotator *annotator, uint64_t timeout_ns)
{
	uint64_t deadline_ns = monotonic_ns() + timeout_ns;
	size_t left;

	pthread_mutex_lock(&annotator->lock);
	while (timeout_ns && count_pending(annotator) && wait_for_change(annotator, deadline_ns))
		continue;
	left = count_pending(annotator);
	pthread_mutex_unlock(&annotator->lock);
	return left;
}

bool annotator_has_news(struct annotator *annotator)
{
	bool has_news;

	pthread_mutex_lock(&annotator->lock);
	has_news = annotator->has_news;
	pthread_mutex_unlock(&annotator->lock);
	return has_news;
}

static int start(struct annotator *annotator, const struct objects *objects,
		 const struct symboliser_options *options, struct error *error)
{
	int err = symboliser_new(objects, options, &annotator->symboliser, error);

	if (err)
		return err;
	annotator->objects = objects;
	annotator->names = names_hold(annotator->symboliser);
	if (table_init(&annotator->answers, sizeof(struct answer), sizeof(struct question),
		       2 * (options->names_bytes ?: NAMES_MAX_BYTES)))
		return error_no_memory(error);
	err = pthread_create(&annotator->thread, NULL, run, annotator);
	if (err)
		return error_set(error, -err, "cannot start a thread: %s", strerror(err));
	annotator->started = true;
	return 0;
}

int annotator_new(const struct objects *objects, const struct symboliser_options *options,
		  struct annotator **result, struct error *error)
{
	struct annotator *annotator = calloc(1, sizeof(*annotator));
	int err;

	if (!annotator)
		return error_no_memory(error);
	pthread_mutex_init(&annotator->lock, NULL);
	pthread_cond_init(&annotator->changed, NULL);
	err = start(annotator, objects, options, error);
	if (err)
		annotator_free(annotator);
	else
		*result = annotator;
	return err;
}

void annotator_free(struct annotator *annotator)
{
	if (!annotator)
		return;
	if (annotator->started) {
		pthread_mutex_lock(&annotator->lock);
		annotator->stopping = true;
		pthread_cond_broadcast(&annotator->changed);
		pthread_mutex_unlock(&annotator->lock);
		pthread_join(annotator->thread, NULL);
	}
	table_destroy(&annotator->answers);
	names_release(annotator->names);
	symboliser_free(annotator->symboliser);
	free(annotator);
}
