// SPDX-License-Identifier: GPL-2.0
/* Finds source lines on a thread of its own. */
#include <pthread.h>

#include "base/table.h"
#include "symbolise/line_finder.h"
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

struct line_finder {
	const struct objects *objects;
	struct symboliser *symboliser; /* the thread's alone */
	pthread_t thread;
	bool started;

	pthread_mutex_t lock; /* never held during a look-up */
	pthread_cond_t changed;
	bool stopping;
	bool has_news;
	struct names *names; /* where the answers' names live */
	uint64_t now_ns;     /* as of the last line_finder_hold() */
	struct table answers;
	struct queue prominent;
	struct queue others;
};

static size_t queue_length(const struct queue *queue)
{
	return queue->nr_asked - queue->nr_answered;
}

static size_t count_pending(const struct line_finder *line_finder)
{
	return queue_length(&line_finder->prominent) + queue_length(&line_finder->others);
}

/* Returns false once @deadline_ns has passed. */
static bool wait_for_change(struct line_finder *line_finder, uint64_t deadline_ns)
{
	struct timespec deadline = timespec_of(deadline_ns);

	return !pthread_cond_clockwait(&line_finder->changed, &line_finder->lock, CLOCK_MONOTONIC,
				       &deadline);
}

/* Takes over the reference to @names. */
static void move_to(struct line_finder *line_finder, struct names *names)
{
	if (names != line_finder->names) {
		table_clear(&line_finder->answers);
		/* So that a report asks again for those in use, which keeps them. */
		line_finder->has_news = true;
	}
	names_release(line_finder->names);
	line_finder->names = names;
}

static void answer_one(struct line_finder *line_finder)
{
	struct queue *queue = queue_length(&line_finder->prominent) ? &line_finder->prominent :
								      &line_finder->others;
	struct question question = queue->questions[queue->nr_answered % QUEUE_SIZE];
	const struct place_name *name;
	struct answer *answer;
	struct names *names;

	pthread_mutex_unlock(&line_finder->lock);
	names = names_hold(line_finder->symboliser);
	name = symboliser_name(line_finder->symboliser, question.place, question.is_return);
	pthread_mutex_lock(&line_finder->lock);

	move_to(line_finder, names);
	answer = table_count(&line_finder->answers, &question, 1);
	line_finder->has_news |= answer->name != name && (name->file || name->link_address);
	answer->name = name;
	queue->nr_answered++;
	if (!count_pending(line_finder))
		pthread_cond_broadcast(&line_finder->changed);
}

/* Returns when to do it again. */
static uint64_t tidy(struct line_finder *line_finder)
{
	uint64_t wait_ns;

	pthread_mutex_unlock(&line_finder->lock);
	wait_ns = symboliser_tidy(line_finder->symboliser);
	pthread_mutex_lock(&line_finder->lock);
	return monotonic_ns() + wait_ns;
}

static void *run(void *context)
{
	struct line_finder *line_finder = context;

	pthread_setname_np(pthread_self(), "brbed-lines");
	pthread_mutex_lock(&line_finder->lock);
	while (!line_finder->stopping) {
		uint64_t due_ns = tidy(line_finder);

		if (count_pending(line_finder))
			answer_one(line_finder);
		else if (!line_finder->stopping)
			wait_for_change(line_finder, due_ns);
	}
	pthread_mutex_unlock(&line_finder->lock);
	return NULL;
}

struct names *line_finder_hold(struct line_finder *line_finder)
{
	struct names *names;

	pthread_mutex_lock(&line_finder->lock);
	line_finder->has_news = false;
	line_finder->now_ns = monotonic_ns();
	names = names_get(line_finder->names);
	pthread_mutex_unlock(&line_finder->lock);
	return names;
}

static bool is_worth_asking(const struct line_finder *line_finder, const struct answer *answer,
			    bool is_prominent)
{
	if (!answer->name)
		return !answer->asked_ns || (is_prominent && !answer->was_prominent);
	return !answer->name->file && line_finder->now_ns - answer->asked_ns > ASK_AGAIN_NS;
}

const struct place_name *line_finder_find(struct line_finder *line_finder, const struct names *held,
					  place_t place, bool is_return, bool is_prominent)
{
	struct queue *queue = is_prominent ? &line_finder->prominent : &line_finder->others;
	struct question question = { place,
				     objects_get(line_finder->objects, place_object(place))->serial,
				     is_return };
	const struct place_name *name;
	struct answer *answer;

	if (!place_is_mapped(place))
		return NULL;
	pthread_mutex_lock(&line_finder->lock);
	answer = table_count(&line_finder->answers, &question, 1);
	if (queue_length(queue) < QUEUE_SIZE &&
	    is_worth_asking(line_finder, answer, is_prominent)) {
		answer->was_prominent |= is_prominent;
		answer->asked_ns = line_finder->now_ns;
		queue->questions[queue->nr_asked++ % QUEUE_SIZE] = question;
		pthread_cond_broadcast(&line_finder->changed);
	}
	name = held == line_finder->names ? answer->name : NULL;
	pthread_mutex_unlock(&line_finder->lock);
	/* The file may have gone since the caller's own symboliser read it. */
	return name && (name->symbol || name->file || name->link_address) ? name : NULL;
}

static void mark_queue(const struct queue *queue, struct object_marks *marks)
{
	for (uint64_t i = queue->nr_answered; i < queue->nr_asked; i++)
		object_mark(marks, place_object(queue->questions[i % QUEUE_SIZE].place));
}

void line_finder_mark_objects(struct line_finder *line_finder, struct object_marks *marks)
{
	pthread_mutex_lock(&line_finder->lock);
	mark_queue(&line_finder->prominent, marks);
	mark_queue(&line_finder->others, marks);
	pthread_mutex_unlock(&line_finder->lock);
}

size_t line_finder_wait(struct line_finder *line_finder, uint64_t timeout_ns)
{
	uint64_t deadline_ns = monotonic_ns() + timeout_ns;
	size_t left;

	pthread_mutex_lock(&line_finder->lock);
	while (timeout_ns && count_pending(line_finder) &&
	       wait_for_change(line_finder, deadline_ns))
		continue;
	left = count_pending(line_finder);
	pthread_mutex_unlock(&line_finder->lock);
	return left;
}

bool line_finder_has_news(struct line_finder *line_finder)
{
	bool has_news;

	pthread_mutex_lock(&line_finder->lock);
	has_news = line_finder->has_news;
	pthread_mutex_unlock(&line_finder->lock);
	return has_news;
}

static int start(struct line_finder *line_finder, const struct objects *objects,
		 const struct symboliser_options *options, struct error *error)
{
	int err = symboliser_new(objects, options, &line_finder->symboliser, error);

	if (err)
		return err;
	line_finder->objects = objects;
	line_finder->names = names_hold(line_finder->symboliser);
	if (table_init(&line_finder->answers, sizeof(struct answer), sizeof(struct question),
		       2 * (options->names_bytes ?: NAMES_MAX_BYTES)))
		return error_no_memory(error);
	err = pthread_create(&line_finder->thread, NULL, run, line_finder);
	if (err)
		return error_set(error, -err, "cannot start a thread: %s", strerror(err));
	line_finder->started = true;
	return 0;
}

int line_finder_new(const struct objects *objects, const struct symboliser_options *options,
		    struct line_finder **result, struct error *error)
{
	struct line_finder *line_finder = calloc(1, sizeof(*line_finder));
	int err;

	if (!line_finder)
		return error_no_memory(error);
	pthread_mutex_init(&line_finder->lock, NULL);
	pthread_cond_init(&line_finder->changed, NULL);
	err = start(line_finder, objects, options, error);
	if (err)
		line_finder_free(line_finder);
	else
		*result = line_finder;
	return err;
}

void line_finder_free(struct line_finder *line_finder)
{
	if (!line_finder)
		return;
	if (line_finder->started) {
		pthread_mutex_lock(&line_finder->lock);
		line_finder->stopping = true;
		pthread_cond_broadcast(&line_finder->changed);
		pthread_mutex_unlock(&line_finder->lock);
		pthread_join(line_finder->thread, NULL);
	}
	table_destroy(&line_finder->answers);
	names_release(line_finder->names);
	symboliser_free(line_finder->symboliser);
	free(line_finder);
}
