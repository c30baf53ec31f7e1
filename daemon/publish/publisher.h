/* SPDX-License-Identifier: GPL-2.0 */
/* Seals what capture has counted, adds it to the totals, and puts a fresh report on the shelf. */
#ifndef BRBED_PUBLISH_PUBLISHER_H
#define BRBED_PUBLISH_PUBLISHER_H

#include "capture/capture.h"
#include "publish/edition.h"
#include "render/prometheus.h"

struct publisher {
	struct pipeline *pipeline;
	struct capture *capture; /* NULL for a recording */
	struct series *series;
	struct shelf shelf;
	struct serve_settings settings;
	struct table_usage pasts; /* in bytes */
	uint64_t sealed_ns;
	bool is_stale;	     /* the report on the shelf lacks something */
	bool needs_recount;  /* it lacks hits that were not captured */
	uint64_t changed_ns; /* of the last report that was new */
	uint64_t due_ns;     /* of the next update */
	uint64_t desk_opens_ns;
};

#define PUBLISHER_INIT              \
	{                           \
		.shelf = SHELF_INIT \
	}

/* Makes the pipeline. The caller then sets up @capture on it, or reads a recording into it. */
int publisher_open(struct publisher *publisher, const struct server_config *server,
		   const struct symboliser_options *symbols, bool is_live, struct error *error);
/* Puts the first report on the shelf. */
int publisher_start(struct publisher *publisher, struct error *error);
/* Call it after a reload, once the streams have changed. */
void publisher_configure(struct publisher *publisher, const struct server_config *server);
/* Does what is due. Call it again after the nanoseconds that it returns, or when woken. */
uint64_t publisher_work(struct publisher *publisher);
/* Frees @capture too. Stop the HTTP server first. */
void publisher_destroy(struct publisher *publisher);

#endif /* BRBED_PUBLISH_PUBLISHER_H */
