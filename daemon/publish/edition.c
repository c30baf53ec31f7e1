// SPDX-License-Identifier: GPL-2.0
/* What the main thread hands to the HTTP thread. */
#include "publish/edition.h"

/* The first report on a kernel with debug information can take some seconds. */
#define STALLED_NS (30 * NS_PER_SEC)

static void release(struct shelf *shelf, struct content *content)
{
	bool was_last;

	if (!content)
		return;
	pthread_mutex_lock(&shelf->lock);
	was_last = !--content->readers;
	pthread_mutex_unlock(&shelf->lock);
	if (!was_last)
		return;
	if (content->base) {
		release(shelf, content->base);
	} else {
		report_free(content->report);
		free(content->path_series.bytes);
	}
	free(content);
}

static void replace(struct shelf *shelf, struct content *content)
{
	struct content *previous;

	pthread_mutex_lock(&shelf->lock);
	previous = shelf->latest.content;
	shelf->latest.content = content;
	shelf->latest.report = *content->report;
	if (content->base) {
		content->base->readers++;
		shelf->latest.report.triggers = content->triggers;
		clock_gettime(CLOCK_REALTIME, &shelf->latest.report.end);
	}
	pthread_mutex_unlock(&shelf->lock);
	release(shelf, previous);
}

int shelf_publish(struct shelf *shelf, struct report *report, struct series_text path_series)
{
	struct content *content = path_series.bytes ? malloc(sizeof(*content)) : NULL;

	if (!content) {
		report_free(report);
		free(path_series.bytes);
		return -ENOMEM;
	}
	*content = (struct content){ 1, report, path_series, NULL };
	replace(shelf, content);
	return 0;
}

int shelf_recount(struct shelf *shelf, struct stream *const *streams)
{
	/* Only this thread replaces the latest edition, so it can read it without borrowing. */
	struct content *base = shelf->latest.content->base ?: shelf->latest.content;
	size_t count = base->report->nr_triggers;
	struct content *content = malloc(sizeof(*content) + count * sizeof(*content->triggers));

	if (!content)
		return -ENOMEM;
	*content = (struct content){ 1, base->report, base->path_series, base };
	for (size_t i = 0; i < count; i++) {
		content->triggers[i] = base->report->triggers[i];
		memcpy(content->triggers[i].hits, streams[i]->sealed_hits,
		       sizeof(streams[i]->sealed_hits));
	}
	replace(shelf, content);
	return 0;
}

void shelf_confirm(struct shelf *shelf, const struct status *status, uint64_t captured_ns)
{
	pthread_mutex_lock(&shelf->lock);
	shelf->latest.status = *status;
	shelf->latest.checked_ns = monotonic_ns();
	shelf->latest.captured_ns = captured_ns;
	if (status->source != SOURCE_RECORDING)
		clock_gettime(CLOCK_REALTIME, &shelf->latest.report.end);
	pthread_mutex_unlock(&shelf->lock);
}

void shelf_destroy(struct shelf *shelf)
{
	release(shelf, take_ptr(shelf->latest.content));
}

void edition_borrow(struct shelf *shelf, struct edition *edition)
{
	pthread_mutex_lock(&shelf->lock);
	*edition = shelf->latest;
	edition->content->readers++;
	pthread_mutex_unlock(&shelf->lock);
}

void edition_return(struct shelf *shelf, struct edition *edition)
{
	release(shelf, take_ptr(edition->content));
}

const char *edition_illness(const struct edition *edition)
{
	const struct status *status = &edition->status;

	if (monotonic_ns() - edition->checked_ns > STALLED_NS)
		return "reporting has stalled";
	if (edition->checked_ns > edition->captured_ns + STALLED_NS)
		return "capture has stalled";
	if (!status->cpus_recording &&
	    (status->source == SOURCE_BRBE || status->source == SOURCE_LBR))
		return "no CPU is recording; other perf users may hold every counter";
	return NULL;
}
