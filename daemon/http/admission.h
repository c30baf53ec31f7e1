/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a request from libmicrohttpd, and refuses it or makes it a query. */
#ifndef BRBED_HTTP_ADMISSION_H
#define BRBED_HTTP_ADMISSION_H

#include <microhttpd.h>

#include "http/exchange.h"
#include "privileged/monitor/listener.h"

#define MAX_HEAD_SIZE (16 * 1024UL)
/* libmicrohttpd keeps cookies twice, and needs room for the reply's headers too. */
#define CONNECTION_MEMORY (2 * MAX_HEAD_SIZE + 8 * 1024)

struct access_rules {
	enum reach reach;
	const char *token; /* or NULL */
};

bool request_has_body(struct MHD_Connection *connection);
/* Returns an HTTP status. The query points into the connection's memory. */
unsigned int admit(const struct access_rules *rules, struct MHD_Connection *connection,
		   const char *method, const char *url, struct exchange *exchange);
/* For a request that was admitted: whether its sender may not see private triggers. */
bool is_from_stranger(const struct access_rules *rules, struct MHD_Connection *connection);

#endif /* BRBED_HTTP_ADMISSION_H */
