// SPDX-License-Identifier: GPL-2.0
/* What each URL gives. */
#include "http/privacy.h"
#include "http/routes.h"
#include "render/json.h"
#include "render/prometheus.h"

#define DEFAULT_DIFF_WINDOW   (5 * 60)
#define DEFAULT_DIFF_BASELINE (60 * 60)

struct call {
	const struct edition *edition;
	const struct query *query;
	const struct excerpt *excerpt;	      /* if the query needs one */
	const struct report *report;	      /* of its window, or since the start */
	const struct report_trigger *trigger; /* on the routes that name one */
	struct reply *reply;
	bool withholds; /* the edition's report is a copy, for a stranger */
};

static unsigned int as_json(const struct call *call, int err)
{
	call->reply->content_type = "application/json";
	return err ? error_set(&call->reply->problem, HTTP_FAILED, "out of memory") : HTTP_OK;
}

static unsigned int refuse_stranger(const struct call *call)
{
	return error_set(&call->reply->problem, HTTP_FORBIDDEN, WITHHELD_NOTE);
}

static unsigned int get_file(const struct call *call)
{
	const struct page_file *file = call->query->file;

	call->reply->content_type = file->content_type;
	fwrite(file->bytes, 1, file->size, call->reply->body);
	return HTTP_OK;
}

static unsigned int get_metrics(const struct call *call)
{
	const struct edition *edition = call->edition;
	struct series_text series = edition->content->path_series;

	if (call->withholds)
		series.size = series.public_size;
	call->reply->content_type = PROMETHEUS_CONTENT_TYPE;
	prometheus_health(call->reply->body, !edition_illness(edition));
	prometheus_metrics(call->reply->body, &edition->status, call->report, &series);
	return HTTP_OK;
}

static unsigned int get_health(const struct call *call)
{
	const char *illness = edition_illness(call->edition);

	if (illness)
		return error_set(&call->reply->problem, HTTP_UNAVAILABLE, "%s", illness);
	call->reply->content_type = "text/plain; charset=utf-8";
	fputs("ok\n", call->reply->body);
	return HTTP_OK;
}

static unsigned int get_status(const struct call *call)
{
	return as_json(call, json_status(call->reply->body, &call->edition->status, call->report));
}

static unsigned int get_triggers(const struct call *call)
{
	return as_json(call, json_report(call->reply->body, call->report, &call->query->view));
}

static unsigned int get_trigger(const struct call *call)
{
	return as_json(call, json_trigger(call->reply->body, call->report, call->trigger,
					  &call->query->view));
}

static unsigned int get_export(const struct call *call)
{
	struct report_trigger trigger = *call->trigger;
	struct report report = { call->report->end, 1, &trigger };
	const struct format *format = call->query->format;
	struct reply *reply = call->reply;
	int err;

	if (trigger.is_withheld)
		return refuse_stranger(call);
	reply->content_type = format->content_type;
	reply->is_compressed = format->is_binary;
	err = format->render(&(struct rendering){ reply->body, &report, &call->edition->status,
						  &call->query->view, &reply->warning },
			     &reply->problem);
	if (err)
		return err == -ENOMEM ? HTTP_FAILED : HTTP_UNPROCESSABLE;
	return HTTP_OK;
}

static unsigned int get_timeline(const struct call *call)
{
	return as_json(call, json_timeline(call->reply->body, call->query->trigger, call->excerpt));
}

static unsigned int get_snapshots(const struct call *call)
{
	return as_json(call,
		       json_snapshots(call->reply->body, call->query->trigger, call->excerpt));
}

static unsigned int get_diff(const struct call *call)
{
	return as_json(call, json_diff(call->reply->body, call->excerpt, &call->query->view));
}

static const struct {
	unsigned int (*get)(const struct call *call);
	enum excerpt_kind needs; /* whether or not a window is given */
} routes[] = {
	[ROUTE_FILE] = { .get = get_file },
	[ROUTE_METRICS] = { .get = get_metrics },
	[ROUTE_HEALTH] = { .get = get_health },
	[ROUTE_STATUS] = { .get = get_status },
	[ROUTE_TRIGGERS] = { .get = get_triggers },
	[ROUTE_TRIGGER] = { .get = get_trigger },
	[ROUTE_EXPORT] = { .get = get_export },
	[ROUTE_TIMELINE] = { get_timeline, EXCERPT_TIMELINE },
	[ROUTE_SNAPSHOTS] = { get_snapshots, EXCERPT_SNAPSHOTS },
	[ROUTE_DIFF] = { get_diff, EXCERPT_DIFF },
};

static enum excerpt_kind excerpt_needed(const struct query *query)
{
	return routes[query->route].needs ?: query->window ? EXCERPT_WINDOW : EXCERPT_NONE;
}

static const struct report_trigger *find_trigger(const struct report *report, const char *name)
{
	for (size_t i = 0; i < report->nr_triggers; i++)
		if (!strcmp(report->triggers[i].trigger.name, name))
			return &report->triggers[i];
	return NULL;
}

static unsigned int no_such_trigger(const struct query *query, struct error *problem)
{
	return error_set(problem, HTTP_NOT_FOUND,
			 "no trigger is named '%.200s'; /api/v1/status lists them", query->trigger);
}

unsigned int route_check(const struct edition *edition, const struct query *query,
			 struct error *problem)
{
	enum excerpt_kind kind = excerpt_needed(query);
	uint32_t history = edition->status.settings.history;

	/* A stranger may know a trigger by another name, and is refused in route_answer(). */
	if (*query->trigger && !query->is_strangers &&
	    !find_trigger(&edition->report, query->trigger))
		return no_such_trigger(query, problem);
	if (!history && kind != EXCERPT_NONE && kind != EXCERPT_SNAPSHOTS)
		return error_set(
			problem, HTTP_UNPROCESSABLE,
			"a recording is served as a whole, with no window, timeline or diff");
	if (query->window > history)
		return error_set(
			problem, HTTP_BAD_REQUEST,
			"window must be at most %us, which is how much is kept; the key `history` sets that",
			history);
	return HTTP_OK;
}

static unsigned int fetch_excerpt(const struct call *call, struct visitor *visitor,
				  struct excerpt **excerpt)
{
	const struct query *query = call->query;
	uint32_t history = call->edition->status.settings.history;
	uint32_t default_window =
		query->route == ROUTE_DIFF ? MIN(DEFAULT_DIFF_WINDOW, (history + 1) / 2) : history;
	struct excerpt_request request = {
		.kind = excerpt_needed(query),
		.trigger = *query->trigger ? query->trigger : NULL,
		.window = query->window ?: default_window,
		.baseline = query->baseline ?: DEFAULT_DIFF_BASELINE,
		.is_strangers = query->is_strangers,
		.limit = query->view.limit,
		.group = query->view.group,
		.has_path = query->has_path,
		.path = query->path,
	};
	struct error *problem = &call->reply->problem;
	int err = desk_ask(visitor, &request, excerpt);

	if (err == -ENOENT)
		return no_such_trigger(query, problem);
	if (err == -EACCES)
		return refuse_stranger(call);
	if (err == -ETIMEDOUT)
		return error_set(problem, HTTP_UNAVAILABLE,
				 "reporting has been busy for %d seconds, perhaps reading symbols",
				 DESK_PATIENCE_SECONDS);
	if (err == -ECANCELED)
		return error_set(problem, HTTP_UNAVAILABLE, "the server is reloading or stopping");
	return err ? error_set(problem, HTTP_FAILED, "out of memory") : HTTP_OK;
}

static unsigned int answer(struct call *call, struct visitor *visitor)
{
	struct excerpt *excerpt __cleanup(excerpt_free) = NULL;
	const struct query *query = call->query;
	unsigned int status = HTTP_OK;

	call->trigger = find_trigger(call->report, query->trigger);
	if (*query->trigger && !call->trigger)
		return no_such_trigger(query, &call->reply->problem);
	if (query->route == ROUTE_SNAPSHOTS && call->trigger && call->trigger->is_withheld)
		return refuse_stranger(call);
	if (excerpt_needed(query) != EXCERPT_NONE)
		status = fetch_excerpt(call, visitor, &excerpt);
	if (status != HTTP_OK)
		return status;
	call->excerpt = excerpt;
	if (excerpt && excerpt->window)
		call->report = excerpt->window;
	call->trigger = find_trigger(call->report, query->trigger);
	return routes[query->route].get(call);
}

unsigned int route_answer(const struct edition *edition, const struct query *query,
			  struct visitor *visitor, struct reply *reply)
{
	struct report report = edition->report;
	struct call call = { edition, query, .report = &report, .reply = reply };
	unsigned int status = route_check(edition, query, &reply->problem);

	if (status != HTTP_OK)
		return status;
	call.withholds = query->is_strangers && privacy_applies(edition);
	if (call.withholds && privacy_withhold_in_copy(&report))
		return error_set(&reply->problem, HTTP_FAILED, "out of memory");
	status = answer(&call, visitor);
	if (call.withholds)
		free(report.triggers);
	return status;
}
