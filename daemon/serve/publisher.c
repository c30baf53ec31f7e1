// SPDX-License-Identifier: GPL-2.0
/* Seals what capture has counted, adds it to the totals, and puts a fresh report on the shelf. */
#include "aggregate/tally.h"
#include "report/annotator.h"
#include "serve/publisher.h"

/* Long enough, as a rule, for a new path to appear with its source lines from the start. */
#define LINES_WAIT_NS (20 * NS_PER_MS)

/* Runs while the capture thread is held off, so it only swaps pointers. */
static void seal(void *context)
{
	struct publisher *publisher = context;

	for (size_t i = 0; i < publisher->pipeline->nr_streams; i++) {
		struct stream *stream = publisher->pipeline->streams[i];
		struct tally *empty = stream->sealed;

		stream->sealed = stream->tally;
		stream->tally = empty;
		publisher->is_stale |=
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

static int publish_live(struct publisher *publisher)
{
	struct report *window __cleanup(report_free) = NULL, *report;
	struct pipeline *pipeline = publisher->pipeline;
	int err = build(pipeline, true, &window);

	for (size_t i = 0; i < pipeline->nr_streams; i++) {
		tally_merge(pipeline->streams[i]->total, pipeline->streams[i]->sealed);
		tally_clear(pipeline->streams[i]->sealed);
	}
	if (!err)
		err = series_add(publisher->series, window, monotonic_ns());
	if (err)
		return err;
	annotator_wait(pipeline->annotator, LINES_WAIT_NS);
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
}

int publisher_update(struct publisher *publisher)
{
	struct status status = STATUS_OF_RECORDING;
	struct capture *capture = publisher->capture;
	int err = 0;

	if (capture) {
		capture_sync(capture, seal, publisher);
		publisher->is_stale |= annotator_has_news(publisher->pipeline->annotator);
	}
	if (publisher->is_stale)
		err = capture ? publish_live(publisher) : publish_recording(publisher);
	if (err)
		return err;
	publisher->is_stale = false;
	if (capture) {
		capture_status(capture, &status);
		status.lines_pending = annotator_wait(publisher->pipeline->annotator, 0);
	}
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

void publisher_forget_removed(struct publisher *publisher)
{
	/* Only this thread replaces the latest edition, so it can read it without borrowing. */
	const struct report *last = &publisher->shelf.latest.report;

	for (size_t i = 0; i < last->nr_triggers; i++)
		if (!still_runs(publisher->pipeline, &last->triggers[i]))
			series_remove_trigger(publisher->series, last->triggers[i].trigger.name);
	publisher->is_stale = true;
}
