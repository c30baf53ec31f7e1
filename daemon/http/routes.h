/* SPDX-License-Identifier: GPL-2.0 */
/* What each URL gives. It knows nothing of sockets or of libmicrohttpd. */
#ifndef BRBED_HTTP_ROUTES_H
#define BRBED_HTTP_ROUTES_H

#include "http/query.h"
#include "publish/edition.h"

struct reply {
	FILE *body;
	const char *content_type;
	bool is_compressed;   /* so that gzip would gain nothing */
	struct error warning; /* for a header, if not empty */
	struct error problem; /* why the status is not 200; the body is then discarded */
};

/* These two return an HTTP status. The first refuses at once what has no chance. */
unsigned int route_check(const struct edition *edition, const struct query *query,
			 struct error *problem);
/* Only a query that is not quick needs @visitor. */
unsigned int route_answer(const struct edition *edition, const struct query *query,
			  struct visitor *visitor, struct reply *reply);

#endif /* BRBED_HTTP_ROUTES_H */
