/* SPDX-License-Identifier: GPL-2.0 */
/* The HTTP thread. It knows the daemon only through the shelf. */
#ifndef BRBED_HTTP_SERVER_H
#define BRBED_HTTP_SERVER_H

#include "config/config.h"
#include "privileged/monitor/listener.h"
#include "publish/edition.h"

struct http;

/*
 * Does all that can fail, and answers nobody until http_open(). It has a duplicate of the socket,
 * so a successor can be made while this one serves.
 */
int http_new(const struct listener *listener, const struct server_config *config,
	     struct shelf *shelf, struct http **http, struct error *error);
void http_open(struct http *http);
void http_stop(struct http *http);
DEFINE_CLEANUP(struct http *, http_stop)

#endif /* BRBED_HTTP_SERVER_H */
