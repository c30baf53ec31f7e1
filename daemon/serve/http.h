/* SPDX-License-Identifier: GPL-2.0 */
/* The HTTP thread. It knows the daemon only through the shelf. */
#ifndef BRBED_HTTP_H
#define BRBED_HTTP_H

#include "config/config.h"
#include "serve/edition.h"
#include "serve/listener.h"

struct http;

/* It serves a duplicate of the socket, so a successor can start on it before this one stops. */
int http_start(const struct listener *listener, const struct server_config *config,
	       struct shelf *shelf, struct http **http, struct error *error);
void http_stop(struct http *http);
DEFINE_CLEANUP(struct http *, http_stop)

#endif /* BRBED_HTTP_H */
