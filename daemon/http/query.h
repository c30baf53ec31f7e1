/* SPDX-License-Identifier: GPL-2.0 */
/* A URL, taken apart and checked. */
#ifndef BRBED_HTTP_QUERY_H
#define BRBED_HTTP_QUERY_H

#include "page/page.h"
#include "render/format.h"

#define REQUEST_MAX_PARAMETERS 16
#define QUERY_MAX_LIMIT	       100000

enum {
	HTTP_OK = 200,
	HTTP_BAD_REQUEST = 400,
	HTTP_FORBIDDEN = 403,
	HTTP_NOT_FOUND = 404,
	HTTP_UNPROCESSABLE = 422,
	HTTP_FAILED = 500,
	HTTP_UNAVAILABLE = 503
};

/* All of it has been percent-decoded. */
struct request {
	const char *path;
	size_t nr_parameters;
	struct {
		const char *key;
		const char *value;
	} parameters[REQUEST_MAX_PARAMETERS];
};

enum route_id {
	ROUTE_FILE,
	ROUTE_METRICS,
	ROUTE_HEALTH,
	ROUTE_STATUS,
	/* The work that these take grows with the tables. */
	ROUTE_TRIGGERS,
	ROUTE_TRIGGER,
	ROUTE_EXPORT,
	ROUTE_TIMELINE,
	ROUTE_SNAPSHOTS,
	ROUTE_DIFF,
};

/* It points into its request. What was not given is NULL or 0. */
struct query {
	enum route_id route;
	const struct page_file *file;
	char trigger[TRIGGER_MAX_TEXT];
	struct view view;
	const struct format *format;
	uint32_t window; /* seconds */
	uint32_t baseline;
	bool has_path;
	uint64_t path;
	bool is_strangers; /* its sender may not see private triggers */
};

/* Returns an HTTP status. */
unsigned int query_parse(const struct request *request, struct query *query, struct error *problem);

static inline bool query_is_quick(const struct query *query)
{
	return query->route < ROUTE_TRIGGERS;
}

#endif /* BRBED_HTTP_QUERY_H */
