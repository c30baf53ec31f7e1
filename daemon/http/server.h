/* SPDX-License-Identifier: GPL-2.0 */
/* The HTTP thread. It reads the publisher's summary, and leaves all else to the main thread. */
#ifndef BRBED_HTTP_SERVER_H
#define BRBED_HTTP_SERVER_H

#include "config/config.h"
#include "privileged/monitor/listener.h"
#include "publish/publisher.h"

struct http;

/*
 * Does all that can fail, and answers nobody until http_open(). It has a duplicate of the socket,
 * so a successor can be made while this one serves.
 */
int http_new(const struct listener *listener, const struct server_config *config,
	     struct publisher *publisher, struct http **http, struct error *error);
void http_open(struct http *http);
/*
 * For the main thread, which is woken when a request waits. Answers the oldest, and returns after
 * how many nanoseconds to call it again.
 */
uint64_t http_answer_one(struct http *http);
void http_stop(struct http *http);
DEFINE_CLEANUP(struct http *, http_stop)

#endif /* BRBED_HTTP_SERVER_H */
