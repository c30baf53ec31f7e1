/* SPDX-License-Identifier: GPL-2.0 */
/* One request, on its way to becoming a finished reply. */
#ifndef BRBED_HTTP_EXCHANGE_H
#define BRBED_HTTP_EXCHANGE_H

#include <microhttpd.h>

#include "base/array.h"
#include "base/threads.h"
#include "http/routes.h"

/* A reply's bytes: written through a stream that has a ceiling, and gzipped if that was asked for. */

struct body {
	ARRAY(char) bytes;
	size_t limit;
	int err;
};

/* Returns NULL for want of memory. */
FILE *body_open(struct body *body, size_t limit);
/* Returns -EFBIG if a write passed the limit, or -ENOMEM, and then leaves @body empty. */
int body_close(struct body *body, FILE *stream);
/* Leaves @body as it was if it fails. */
int body_gzip(struct body *body);
void body_destroy(struct body *body);

/* Reads an Accept-Encoding header, which may be NULL. */
bool accepts_gzip(const char *header);

struct exchange {
	struct queue_item item;
	struct query query;
	bool accepts_gzip;

	unsigned int status;
	struct reply reply;
	struct body body; /* empty unless the status is 200 */
	bool is_gzipped;

	void *connection;
};

/* As route_answer(). */
void exchange_answer(struct exchange *exchange, struct publisher *publisher);
/* Makes the body a problem document, out of the status and reply.problem. */
int exchange_explain(struct exchange *exchange, const char *title);
void exchange_free(struct exchange *exchange);
DEFINE_CLEANUP(struct exchange *, exchange_free)

/* Takes the body out of @exchange, and counts its size in *@held until the response is freed. */
struct MHD_Response *response_new(struct exchange *exchange, size_t *held);

#endif /* BRBED_HTTP_EXCHANGE_H */
