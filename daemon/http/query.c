// SPDX-License-Identifier: GPL-2.0
/* A URL, taken apart and checked. */
#include "base/text.h"
#include "config/keys.h"
#include "http/openapi.h"
#include "http/query.h"

#define TRIGGERS_PATH  "/api/v1/triggers"
#define PATH_ID_DIGITS 16

enum {
	LIMIT = 0x1,
	GROUP = 0x2,
	SORT = 0x4,
	WINDOW = 0x8,
	BASELINE = 0x10,
	PATH = 0x20,
	FORMAT = 0x40,
	BINARY = 0x80,
};

static const struct route {
	enum route_id id;
	const char *path; /* below the trigger's own, if names_trigger */
	bool names_trigger;
	unsigned int parameters; /* a route that takes none ignores any, as probes may add some */
	size_t default_limit;
} routes[] = {
	{ ROUTE_METRICS, "/metrics", false, 0, 0 },
	{ ROUTE_HEALTH, "/healthz", false, 0, 0 },
	{ ROUTE_STATUS, "/api/v1/status", false, 0, 0 },
	{ ROUTE_TRIGGERS, TRIGGERS_PATH, false, LIMIT | GROUP | SORT | WINDOW, 100 },
	{ ROUTE_TRIGGER, "", true, LIMIT | GROUP | SORT | WINDOW, 100 },
	{ ROUTE_EXPORT, "/export", true, LIMIT | GROUP | WINDOW | FORMAT | BINARY, 100 },
	{ ROUTE_TIMELINE, "/timeline", true, WINDOW, 0 },
	{ ROUTE_SNAPSHOTS, "/snapshots", true, LIMIT | GROUP | PATH, 20 },
	{ ROUTE_DIFF, "/diff", true, LIMIT | GROUP | WINDOW | BASELINE, 100 },
};

static int set_limit(struct query *query, const char *value, struct error *problem)
{
	uint64_t limit;

	if (text_to_number(value, QUERY_MAX_LIMIT, &limit))
		return error_set(
			problem, -EINVAL,
			"limit must be a whole number up to %d, or 0 for all rows, not '%.100s'",
			QUERY_MAX_LIMIT, value);
	query->view.limit = limit;
	return 0;
}

static int set_order(struct query *query, const char *value, struct error *problem)
{
	static const char *const names[] = { [ORDER_COUNT] = "count",
					     [ORDER_MISPREDICTED] = "mispredicted",
					     [ORDER_CYCLES] = "cycles" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcmp(value, names[i])) {
			query->view.order = i;
			return 0;
		}
	}
	return error_set(problem, -EINVAL,
			 "sort must be count, mispredicted or cycles, not '%.100s'", value);
}

static int set_duration(const char *key, const char *value, uint32_t *seconds,
			struct error *problem)
{
	if (!duration_parse(value, seconds, problem))
		return 0;
	return error_set(problem, -EINVAL,
			 "%s must be a time from 1s to 30d, such as 90s, 5m or 1h, not '%.100s'",
			 key, value);
}

static int set_window(struct query *query, const char *value, struct error *problem)
{
	return set_duration("window", value, &query->window, problem);
}

static int set_baseline(struct query *query, const char *value, struct error *problem)
{
	return set_duration("baseline", value, &query->baseline, problem);
}

static int set_path(struct query *query, const char *value, struct error *problem)
{
	if (strspn(value, "0123456789abcdefABCDEF") != PATH_ID_DIGITS || value[PATH_ID_DIGITS])
		return error_set(problem, -EINVAL,
				 "path must be a path's id, which has %d hex digits, not '%.100s'",
				 PATH_ID_DIGITS, value);
	query->has_path = true;
	query->path = strtoull(value, NULL, 16);
	return 0;
}

static int set_format(struct query *query, const char *value, struct error *problem)
{
	query->format = format_find(value);
	if (!query->format || !query->format->content_type)
		return error_set(problem, -EINVAL,
				 "format must be text, pprof, bolt or profgen, not '%.100s'",
				 value);
	return 0;
}

static int set_group(struct query *query, const char *value, struct error *problem __maybe_unused)
{
	query->view.group = value;
	return 0;
}

static int set_binary(struct query *query, const char *value, struct error *problem __maybe_unused)
{
	query->view.binary = value;
	return 0;
}

static const struct parameter {
	unsigned int bit;
	const char *key;
	int (*set)(struct query *query, const char *value, struct error *problem);
} parameters[] = {
	{ LIMIT, "limit", set_limit },
	{ GROUP, "group", set_group },
	{ SORT, "sort", set_order },
	{ WINDOW, "window", set_window },
	{ BASELINE, "baseline", set_baseline },
	{ PATH, "path", set_path },
	{ FORMAT, "format", set_format },
	{ BINARY, "binary", set_binary },
};

static const struct parameter *find_parameter(const struct route *route, const char *key,
					      struct error *problem)
{
	char taken[128] = "";

	for (size_t i = 0; i < ARRAY_SIZE(parameters); i++) {
		if (!(route->parameters & parameters[i].bit))
			continue;
		if (!strcmp(key, parameters[i].key))
			return &parameters[i];
		text_append(taken, sizeof(taken), " %s", parameters[i].key);
	}
	return error_set(problem, NULL, "unknown parameter '%.100s'; this route takes:%s", key,
			 taken);
}

static int set_parameters(const struct route *route, const struct request *request,
			  struct query *query, struct error *problem)
{
	unsigned int seen = 0;

	for (size_t i = 0; route->parameters && i < request->nr_parameters; i++) {
		const char *key = request->parameters[i].key, *value = request->parameters[i].value;
		const struct parameter *parameter;

		/* A stray & gives one with no name. */
		if (!*key && !*value)
			continue;
		parameter = find_parameter(route, key, problem);
		if (!parameter || parameter->set(query, value, problem))
			return -EINVAL;
		if (seen & parameter->bit)
			return error_set(problem, -EINVAL, "%s is given twice", key);
		seen |= parameter->bit;
	}
	return 0;
}

static const struct route *find_route(const char *path, struct query *query, struct error *problem)
{
	if (text_starts_with(path, TRIGGERS_PATH "/")) {
		const char *name = path + strlen(TRIGGERS_PATH "/");

		path = strchrnul(name, '/');
		if (path == name || path - name >= TRIGGER_MAX_TEXT)
			return error_set(problem, NULL, "a trigger's name has 1 to %d bytes",
					 TRIGGER_MAX_TEXT - 1);
		memcpy(query->trigger, name, path - name);
	}
	for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
		if (routes[i].names_trigger == !!*query->trigger && !strcmp(routes[i].path, path))
			return &routes[i];
	return error_set(problem, NULL, "there is no such route; " OPENAPI_PATH " lists them");
}

unsigned int query_parse(const struct request *request, struct query *query, struct error *problem)
{
	const struct route *route;

	*query = (struct query){ .route = ROUTE_FILE, .format = format_find("text") };
	query->file =
		!strcmp(request->path, OPENAPI_PATH) ? &openapi_file : page_find(request->path);
	if (query->file)
		return HTTP_OK;
	route = find_route(request->path, query, problem);
	if (!route)
		return HTTP_NOT_FOUND;
	query->route = route->id;
	query->view.limit = route->default_limit;
	return set_parameters(route, request, query, problem) ? HTTP_BAD_REQUEST : HTTP_OK;
}
