// SPDX-License-Identifier: GPL-2.0
/* What each URL gives. */
#include "base/text.h"
#include "page/page.h"
#include "render/format.h"
#include "render/json.h"
#include "render/prometheus.h"
#include "serve/routes.h"

#define TRIGGERS_PATH "/api/v1/triggers"
#define DEFAULT_LIMIT 100
#define MAX_LIMIT     100000
/* The first report on a kernel with debug information can take some seconds. */
#define STALLED_NS (30 * NS_PER_SEC)

enum {
	OK = 200,
	BAD_REQUEST = 400,
	NOT_FOUND = 404,
	UNPROCESSABLE = 422,
	FAILED = 500,
	UNAVAILABLE = 503
};

struct call {
	const struct edition *edition;
	const struct report_trigger *trigger; /* on the routes that name one */
	struct reply *reply;
	struct view view;
	const char *format;
};

static unsigned int as_json(struct call *call, int err)
{
	call->reply->content_type = "application/json";
	return err ? error_set(&call->reply->problem, FAILED, "out of memory") : OK;
}

static unsigned int get_page(struct reply *reply, const struct page_file *file)
{
	reply->content_type = file->content_type;
	fwrite(file->bytes, 1, file->size, reply->body);
	return OK;
}

static unsigned int get_metrics(struct call *call)
{
	const struct edition *edition = call->edition;

	call->reply->content_type = PROMETHEUS_CONTENT_TYPE;
	prometheus_metrics(call->reply->body, &edition->status, &edition->report,
			   edition->content->path_series);
	return OK;
}

static unsigned int get_health(struct call *call)
{
	const struct edition *edition = call->edition;
	const struct status *status = &edition->status;
	struct error *problem = &call->reply->problem;

	if (monotonic_ns() - edition->checked_ns > STALLED_NS)
		return error_set(problem, UNAVAILABLE, "reporting has stalled");
	if (edition->checked_ns > edition->captured_ns + STALLED_NS)
		return error_set(problem, UNAVAILABLE, "capture has stalled");
	if (!status->cpus_recording &&
	    (status->source == SOURCE_BRBE || status->source == SOURCE_LBR))
		return error_set(problem, UNAVAILABLE,
				 "no CPU is recording; other perf users may hold every counter");
	call->reply->content_type = "text/plain; charset=utf-8";
	fputs("ok\n", call->reply->body);
	return OK;
}

static unsigned int get_status(struct call *call)
{
	return as_json(call, json_status(call->reply->body, &call->edition->status,
					 &call->edition->report));
}

static unsigned int get_triggers(struct call *call)
{
	return as_json(call, json_report(call->reply->body, &call->edition->report, &call->view));
}

static unsigned int get_trigger(struct call *call)
{
	return as_json(call, json_trigger(call->reply->body, &call->edition->report, call->trigger,
					  &call->view));
}

static unsigned int get_export(struct call *call)
{
	struct report_trigger trigger = *call->trigger;
	struct report report = { call->edition->report.end, 1, &trigger };
	const struct format *format = format_find(call->format ?: "text");
	struct reply *reply = call->reply;
	int err;

	if (!format || !format->content_type)
		return error_set(&reply->problem, BAD_REQUEST,
				 "format must be text, pprof, bolt or profgen, not '%.100s'",
				 call->format);
	reply->content_type = format->content_type;
	err = format->render(&(struct rendering){ reply->body, &report, &call->edition->status,
						  &call->view, &reply->warning },
			     &reply->problem);
	if (err)
		return err == -ENOMEM ? FAILED : UNPROCESSABLE;
	return OK;
}

static const struct route {
	const char *path; /* below the trigger's own, if names_trigger */
	bool names_trigger;
	const char *parameters; /* with a space on each side of each; NULL ignores them all */
	unsigned int (*get)(struct call *call);
} routes[] = {
	{ "/metrics", false, NULL, get_metrics },
	{ "/healthz", false, NULL, get_health },
	{ "/api/v1/status", false, NULL, get_status },
	{ TRIGGERS_PATH, false, " limit group sort ", get_triggers },
	{ "", true, " limit group sort ", get_trigger },
	{ "/export", true, " format group binary limit ", get_export },
};

static int set_limit(struct call *call, const char *value)
{
	uint64_t limit;

	if (text_to_number(value, MAX_LIMIT, &limit))
		return error_set(
			&call->reply->problem, -EINVAL,
			"limit must be a whole number up to %d, or 0 for all rows, not '%.100s'",
			MAX_LIMIT, value);
	call->view.limit = limit;
	return 0;
}

static int set_order(struct call *call, const char *value)
{
	static const char *const names[] = { [ORDER_COUNT] = "count",
					     [ORDER_MISPREDICTED] = "mispredicted",
					     [ORDER_CYCLES] = "cycles" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcmp(value, names[i])) {
			call->view.order = i;
			return 0;
		}
	}
	return error_set(&call->reply->problem, -EINVAL,
			 "sort must be count, mispredicted or cycles, not '%.100s'", value);
}

static int set_parameter(struct call *call, const struct route *route, const char *key,
			 const char *value)
{
	char word[32];

	snprintf(word, sizeof(word), " %.24s ", key);
	if (strchr(key, ' ') || !strstr(route->parameters, word))
		return error_set(&call->reply->problem, -EINVAL,
				 "unknown parameter '%.100s'; this route takes:%.*s", key,
				 (int)strlen(route->parameters) - 1, route->parameters);
	if (!strcmp(key, "limit"))
		return set_limit(call, value);
	if (!strcmp(key, "sort"))
		return set_order(call, value);
	if (!strcmp(key, "group"))
		call->view.group = value;
	else if (!strcmp(key, "binary"))
		call->view.binary = value;
	else
		call->format = value;
	return 0;
}

static const struct report_trigger *find_trigger(const struct report *report, const char *name,
						 size_t length)
{
	for (size_t i = 0; i < report->nr_triggers; i++)
		if (strlen(report->triggers[i].trigger.name) == length &&
		    !memcmp(report->triggers[i].trigger.name, name, length))
			return &report->triggers[i];
	return NULL;
}

static const struct route *find_route(struct call *call, const char *path)
{
	struct error *problem = &call->reply->problem;

	if (text_starts_with(path, TRIGGERS_PATH "/")) {
		const char *name = path + strlen(TRIGGERS_PATH "/");

		path = strchrnul(name, '/');
		call->trigger = find_trigger(&call->edition->report, name, path - name);
		if (!call->trigger)
			return error_set(problem, NULL,
					 "no trigger is named '%.*s'; /api/v1/status lists them",
					 (int)MIN(path - name, 200), name);
	}
	for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
		if (routes[i].names_trigger == !!call->trigger && !strcmp(routes[i].path, path))
			return &routes[i];
	return error_set(problem, NULL, "there is no such route; / links to the others");
}

unsigned int route(const struct edition *edition, const struct request *request,
		   struct reply *reply)
{
	struct call call = { .edition = edition, .reply = reply, .view.limit = DEFAULT_LIMIT };
	const struct page_file *file = page_find(request->path);
	const struct route *found;

	if (file)
		return get_page(reply, file);
	found = find_route(&call, request->path);
	if (!found)
		return NOT_FOUND;
	for (size_t i = 0; found->parameters && i < request->nr_parameters; i++)
		if (set_parameter(&call, found, request->parameters[i].key,
				  request->parameters[i].value))
			return BAD_REQUEST;
	return found->get(&call);
}
