/* SPDX-License-Identifier: GPL-2.0 */
/* What the main thread hands to the HTTP thread: the latest finished report, and the status. */
#ifndef BRBED_PUBLISH_EDITION_H
#define BRBED_PUBLISH_EDITION_H

#include <pthread.h>

#include "pipeline/pipeline.h"
#include "publish/desk.h"
#include "render/prometheus.h"
#include "status.h"

/* The part that is dear to make, shared by all the requests that began while it was the latest. */
struct content {
	unsigned int readers;
	struct report *report;
	struct series_text path_series;
	/* After a recount, both of those are the base's, and only the triggers' hits are new. */
	struct content *base;
	struct report_trigger triggers[];
};

struct edition {
	struct content *content;
	struct report report; /* the content's, with its window running up to the last check */
	struct status status;
	uint64_t checked_ns;
	uint64_t captured_ns; /* the capture thread's heartbeat at that check */
};

struct shelf {
	pthread_mutex_t lock;
	struct edition latest;
	struct desk desk;
};

#define SHELF_INIT                                                   \
	{                                                            \
		.lock = PTHREAD_MUTEX_INITIALIZER, .desk = DESK_INIT \
	}

/* Takes over @report and @path_series, even if it fails. */
int shelf_publish(struct shelf *shelf, struct report *report, struct series_text path_series);
/* Publishes the latest report again, with the streams' sealed hits in place of its own. */
int shelf_recount(struct shelf *shelf, struct stream *const *streams);
/* Says that the latest report still holds. */
void shelf_confirm(struct shelf *shelf, const struct status *status, uint64_t captured_ns);
void shelf_destroy(struct shelf *shelf);

void edition_borrow(struct shelf *shelf, struct edition *edition);
void edition_return(struct shelf *shelf, struct edition *edition);
/* What is wrong at this moment, or NULL while capture and reporting advance. */
const char *edition_illness(const struct edition *edition);

#endif /* BRBED_PUBLISH_EDITION_H */
