// SPDX-License-Identifier: GPL-2.0
/* Seals what capture has counted, adds it to the totals, and puts a fresh report on the shelf. */
#include "aggregate/past.h"
#include "config/budget.h"
#include "publish/recall.h"
#include "symbolise/line_finder.h"

/* Long enough, as a rule, for a new path to appear with its source lines from the start. */
#define LINES_WAIT_NS	(20 * NS_PER_MS)
#define MIN_INTERVAL_NS (250 * NS_PER_MS)
#define MAX_INTERVAL_NS NS_PER_SEC
/* After so long with no hit captured, it looks as rarely as it may. */
#define IDLE_AFTER_NS (3 * NS_PER_SEC)
/* Reporting waits this many times as long as it worked, so large tables cost less of a CPU. */
#define BACKOFF 20

/* Runs while the capture thread is held off, so it only swaps pointers. */
static void seal(void *context)
{
	struct publisher *publisher = context;

	publisher->sealed_ns = monotonic_ns();
	for (size_t i = 0; i < publisher->pipeline->nr_streams; i++) {
		struct stream *stream = publisher->pipeline->streams[i];
		struct tally *empty = stream->sealed;

		stream->sealed = stream->tally;
		stream->tally = empty;
		publisher->is_stale |=
			stream->sealed_hits[OUTCOME_CAPTURED] != stream->hits[OUTCOME_CAPTURED];
		publisher->needs_recount |=
			!!memcmp(stream->sealed_hits, stream->hits, sizeof(stream->hits));
		memcpy(stream->sealed_hits, stream->hits, sizeof(stream->hits));
	}
}

static int build(struct pipeline *pipeline, bool of_window, struct report **report)
{
	struct report_input inputs[PIPELINE_MAX_STREAMS];
	struct report_request request = { pipeline, inputs, pipeline->nr_streams,
					  .paths_only = of_window };

	for (size_t i = 0; i < pipeline->nr_streams; i++) {
		const struct stream *stream = pipeline->streams[i];

		inputs[i] =
			(struct report_input){ stream, of_window ? stream->sealed : stream->total,
					       stream->sealed_hits };
	}
	return report_build(&request, report);
}

static int count_series(struct publisher *publisher)
{
	struct report *window __cleanup(report_free) = NULL;
	struct pipeline *pipeline = publisher->pipeline;
	int err = 0;

	for (size_t i = 0; i < pipeline->nr_streams && !err; i++)
		err = tally_mend(pipeline->streams[i]->sealed, pipeline->streams[i]->total);
	if (!err)
		err = build(pipeline, true, &window);
	return err ?: series_add(publisher->series, window, publisher->sealed_ns);
}

/* Empties the sealed tallies into the totals and the pasts, even if something fails. */
static int file_sealed(struct publisher *publisher)
{
	const struct pipeline *pipeline = publisher->pipeline;
	int err = publisher->is_stale ? count_series(publisher) : 0;
	struct past *pasts[PIPELINE_MAX_STREAMS];

	for (size_t i = 0; i < pipeline->nr_streams; i++) {
		struct stream *stream = pipeline->streams[i];
		struct mark now = { .ns = publisher->sealed_ns };

		memcpy(now.hits, stream->sealed_hits, sizeof(now.hits));
		tally_merge(stream->total, stream->sealed);
		if (past_add(stream->past, stream->sealed, &now,
			     publisher->settings.history * NS_PER_SEC))
			err = -ENOMEM;
		pasts[i] = stream->past;
	}
	pasts_fit(pasts, pipeline->nr_streams, &publisher->pasts);
	return err;
}

static int publish_live(struct publisher *publisher)
{
	struct pipeline *pipeline = publisher->pipeline;
	struct report *report;
	int err;

	if (capture_sync(publisher->capture, seal, publisher))
		publisher->is_stale = true;
	publisher->is_stale |= line_finder_has_news(pipeline->line_finder);
	err = file_sealed(publisher);
	if (err)
		return err;
	/* A filter that rejects hits all day must not have every row named and ranked again. */
	if (!publisher->is_stale)
		return publisher->needs_recount ?
			       shelf_recount(&publisher->shelf, pipeline->streams) :
			       0;
	line_finder_wait(pipeline->line_finder, LINES_WAIT_NS);
	err = build(pipeline, false, &report);
	return err ?: shelf_publish(&publisher->shelf, report, series_text(publisher->series));
}

static int publish_recording(struct publisher *publisher)
{
	struct report *report __cleanup(report_free) = NULL;
	int err = pipeline_report(publisher->pipeline, 0, &report);

	if (!err)
		err = series_add(publisher->series, report, monotonic_ns());
	return err   ?:
		       shelf_publish(&publisher->shelf, take_ptr(report),
				     series_text(publisher->series));
}

static void add_table(struct table_usage *usage, const struct table *table)
{
	usage->used += table->used;
	usage->limit += table->capacity;
	usage->overflow += table->dropped;
}

static void add_limits(const struct publisher *publisher, struct status *status)
{
	struct table_usage paths = { .name = "paths" }, edges = { .name = "edges" };

	for (size_t i = 0; i < publisher->pipeline->nr_streams; i++) {
		const struct stream *stream = publisher->pipeline->streams[i];
		const struct tally *tally = stream->total ?: stream->tally;

		add_table(&paths, &tally->paths);
		add_table(&edges, &tally->edges);
	}
	*status_add_limits(status, 1) = paths;
	*status_add_limits(status, 1) = edges;
	*status_add_limits(status, 1) = series_usage(publisher->series);
	if (publisher->capture)
		*status_add_limits(status, 1) = publisher->pasts;
}

static int update(struct publisher *publisher)
{
	struct status status = STATUS_OF_RECORDING;
	struct capture *capture = publisher->capture;
	int err = 0;

	if (capture)
		err = publish_live(publisher);
	else if (publisher->is_stale)
		err = publish_recording(publisher);
	if (err)
		return err;
	if (publisher->is_stale)
		publisher->changed_ns = monotonic_ns();
	publisher->is_stale = publisher->needs_recount = false;
	if (capture) {
		capture_status(capture, &status);
		status.lines_pending = line_finder_wait(publisher->pipeline->line_finder, 0);
	}
	status.settings = publisher->settings;
	add_limits(publisher, &status);
	shelf_confirm(&publisher->shelf, &status,
		      capture ? capture_heartbeat(capture) : monotonic_ns());
	return 0;
}

static bool still_runs(const struct pipeline *pipeline, const struct report_trigger *trigger)
{
	for (size_t i = 0; i < pipeline->nr_streams; i++)
		if (!strcmp(pipeline->streams[i]->trigger.name, trigger->trigger.name))
			return !memcmp(&pipeline->streams[i]->start, &trigger->start,
				       sizeof(trigger->start));
	return false;
}

static void forget_removed(struct publisher *publisher)
{
	/* Only this thread replaces the latest edition, so it can read it without borrowing. */
	const struct report *last = &publisher->shelf.latest.report;

	for (size_t i = 0; i < last->nr_triggers; i++)
		if (!still_runs(publisher->pipeline, &last->triggers[i]))
			series_remove_trigger(publisher->series, last->triggers[i].trigger.name);
	publisher->is_stale = true;
}

static void take_settings(struct publisher *publisher, const struct server_config *server,
			  bool is_live)
{
	publisher->settings = (struct serve_settings){
		.history = is_live ? server->history : 0,
		.expose = server->expose,
		.reply_limit = budget_replies(server->memory_limit),
	};
	publisher->pasts.name = "history_bytes";
	publisher->pasts.limit = budget_history(server->memory_limit);
}

void publisher_configure(struct publisher *publisher, const struct server_config *server)
{
	take_settings(publisher, server, publisher->capture);
	series_set_cap(publisher->series, server->max_series);
	if (publisher->capture)
		forget_removed(publisher);
	publisher->due_ns = 0;
}

int publisher_open(struct publisher *publisher, const struct server_config *server,
		   const struct symboliser_options *symbols, bool is_live, struct error *error)
{
	struct pipeline_options options = { *symbols, server->memory_limit, .count_runs = true,
					    .in_windows = is_live, .keeps_examples = true };

	options.symbols.live = is_live;
	take_settings(publisher, server, is_live);
	publisher->series = series_new(server->max_series);
	if (!publisher->series)
		return error_no_memory(error);
	return pipeline_new(&options, &publisher->pipeline, error);
}

int publisher_start(struct publisher *publisher, struct error *error)
{
	publisher->is_stale = true;
	return update(publisher) ? error_no_memory(error) : 0;
}

static void update_if_due(struct publisher *publisher)
{
	uint64_t start_ns = monotonic_ns(), wait_ns;

	if (start_ns < publisher->due_ns)
		return;
	if (update(publisher))
		log_warning("out of memory for a new report; still serving the last one");
	wait_ns = BACKOFF * (monotonic_ns() - start_ns);
	wait_ns = MIN(MAX(wait_ns, MIN_INTERVAL_NS), MAX_INTERVAL_NS);
	if (start_ns > publisher->changed_ns + IDLE_AFTER_NS)
		wait_ns = MAX_INTERVAL_NS;
	publisher->due_ns = monotonic_ns() + wait_ns;
}

uint64_t publisher_work(struct publisher *publisher)
{
	uint64_t now_ns, next_ns;

	update_if_due(publisher);
	/* One at a time, so that no crowd of readers holds up updates or signals. */
	if (monotonic_ns() >= publisher->desk_opens_ns) {
		publisher->desk_opens_ns = 0;
		desk_serve(&publisher->shelf.desk, publisher_recall, publisher);
	}
	next_ns = MIN(publisher->due_ns, publisher->desk_opens_ns ?: UINT64_MAX);
	now_ns = monotonic_ns();
	return MIN(next_ns - MIN(next_ns, now_ns),
		   symboliser_tidy(publisher->pipeline->symboliser));
}

void publisher_destroy(struct publisher *publisher)
{
	shelf_destroy(&publisher->shelf);
	series_free(publisher->series);
	capture_free(publisher->capture);
	pipeline_free(publisher->pipeline);
}
