/* SPDX-License-Identifier: GPL-2.0 */
/* What each URL gives. It knows nothing of sockets or of libmicrohttpd. */
#ifndef BRBED_ROUTES_H
#define BRBED_ROUTES_H

#include "serve/edition.h"

#define REQUEST_MAX_PARAMETERS 16

/* All of it has been percent-decoded. */
struct request {
	const char *path;
	size_t nr_parameters;
	struct {
		const char *key;
		const char *value;
	} parameters[REQUEST_MAX_PARAMETERS];
};

struct reply {
	FILE *body;
	const char *content_type;
	struct error warning; /* for a header, if not empty */
	struct error problem; /* why the status is not 200; the body is then discarded */
};

/* Returns the HTTP status. */
unsigned int route(const struct edition *edition, const struct request *request,
		   struct reply *reply);

#endif /* BRBED_ROUTES_H */
