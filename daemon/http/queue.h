/* SPDX-License-Identifier: GPL-2.0 */
/* The thread that answers the queries that are not quick, in turn, so that no scrape waits for one. */
#ifndef BRBED_HTTP_QUEUE_H
#define BRBED_HTTP_QUEUE_H

#include "http/exchange.h"

#define QUEUE_MAX_LENGTH 64

struct queue;

/* It writes to the eventfd @done_fd whenever it has answered an exchange. */
int queue_new(struct shelf *shelf, int done_fd, struct queue **queue, struct error *error);
/* Refuses all that wait or come later. For the main thread, which the queue may be waiting for. */
void queue_close(struct queue *queue);
void queue_free(struct queue *queue);

/* Returns an HTTP status. With 200, @exchange is the queue's until queue_take() returns it. */
unsigned int queue_put(struct queue *queue, struct exchange *exchange);
/* An exchange that has been answered, or NULL. */
struct exchange *queue_take(struct queue *queue);

#endif /* BRBED_HTTP_QUEUE_H */
