// SPDX-License-Identifier: GPL-2.0
/* The thread that answers the queries that are not quick. */
#include <sys/eventfd.h>

#include "http/queue.h"

struct queue {
	struct shelf *shelf;
	struct visitor visitor;
	int done_fd;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool is_closed;
	size_t length;		  /* of all that have been put and not taken */
	struct exchange *waiting; /* oldest first */
	struct exchange *answered;
};

static unsigned int refuse_as_closed(struct exchange *exchange)
{
	return error_set(&exchange->reply.problem, HTTP_UNAVAILABLE,
			 "the server is reloading or stopping");
}

static void answer(struct queue *queue, struct exchange *exchange)
{
	struct edition edition;

	pthread_mutex_unlock(&queue->lock);
	edition_borrow(queue->shelf, &edition);
	exchange_answer(exchange, &edition, &queue->visitor);
	edition_return(queue->shelf, &edition);
	pthread_mutex_lock(&queue->lock);
}

static void *run(void *context)
{
	struct queue *queue = context;

	pthread_setname_np(pthread_self(), "brbed-replies");
	pthread_mutex_lock(&queue->lock);
	while (queue->waiting || !queue->is_closed) {
		struct exchange *exchange = queue->waiting;

		if (!exchange) {
			pthread_cond_wait(&queue->changed, &queue->lock);
			continue;
		}
		queue->waiting = exchange->next;
		if (queue->is_closed)
			exchange->status = refuse_as_closed(exchange);
		else
			answer(queue, exchange);
		exchange->next = queue->answered;
		queue->answered = exchange;
		eventfd_write(queue->done_fd, 1);
	}
	pthread_mutex_unlock(&queue->lock);
	return NULL;
}

int queue_new(struct shelf *shelf, int done_fd, struct queue **result, struct error *error)
{
	struct queue *queue __cleanup(free) = malloc(sizeof(*queue));
	int err;

	if (!queue)
		return error_no_memory(error);
	*queue = (struct queue){ .shelf = shelf,
				 .visitor.desk = &shelf->desk,
				 .done_fd = done_fd,
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER };
	err = pthread_create(&queue->thread, NULL, run, queue);
	if (err)
		return error_set(error, -err, "cannot start a thread: %s", strerror(err));
	*result = take_ptr(queue);
	return 0;
}

void queue_close(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->is_closed = true;
	pthread_cond_signal(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
	desk_dismiss(&queue->visitor);
	pthread_join(queue->thread, NULL);
}

void queue_free(struct queue *queue)
{
	free(queue);
}

unsigned int queue_put(struct queue *queue, struct exchange *exchange)
{
	struct exchange **end = &queue->waiting;
	unsigned int status = HTTP_OK;

	pthread_mutex_lock(&queue->lock);
	if (queue->is_closed) {
		status = refuse_as_closed(exchange);
	} else if (queue->length == QUEUE_MAX_LENGTH) {
		status = error_set(&exchange->reply.problem, HTTP_UNAVAILABLE,
				   "%d requests for reports are waiting already", QUEUE_MAX_LENGTH);
	} else {
		while (*end)
			end = &(*end)->next;
		*end = exchange;
		queue->length++;
		pthread_cond_signal(&queue->changed);
	}
	pthread_mutex_unlock(&queue->lock);
	return status;
}

struct exchange *queue_take(struct queue *queue)
{
	struct exchange *exchange;

	pthread_mutex_lock(&queue->lock);
	exchange = queue->answered;
	if (exchange) {
		queue->answered = exchange->next;
		queue->length--;
	}
	pthread_mutex_unlock(&queue->lock);
	return exchange;
}
