/* SPDX-License-Identifier: GPL-2.0 */
/* One request, on its way to becoming a finished reply. */
#ifndef BRBED_HTTP_EXCHANGE_H
#define BRBED_HTTP_EXCHANGE_H

#include "http/body.h"
#include "http/routes.h"

struct exchange {
	struct query query;
	bool accepts_gzip;

	unsigned int status;
	struct reply reply;
	struct body body; /* empty unless the status is 200 */
	bool is_gzipped;

	/* For the queue. */
	struct exchange *next;
	void *connection;
};

void exchange_answer(struct exchange *exchange, const struct edition *edition,
		     struct visitor *visitor);
/* Makes the body a problem document, out of the status and reply.problem. */
int exchange_explain(struct exchange *exchange, const char *title);
void exchange_free(struct exchange *exchange);
DEFINE_CLEANUP(struct exchange *, exchange_free)

#endif /* BRBED_HTTP_EXCHANGE_H */
