/* SPDX-License-Identifier: GPL-2.0 */
/* Seals what capture has counted, adds it to the totals, and puts a fresh report on the shelf. */
#ifndef BRBED_PUBLISHER_H
#define BRBED_PUBLISHER_H

#include "capture/capture.h"
#include "render/series.h"
#include "serve/edition.h"

struct publisher {
	struct pipeline *pipeline;
	struct capture *capture; /* NULL for a recording */
	struct series *series;
	struct shelf shelf;
	bool is_stale; /* the report on the shelf lacks something */
};

int publisher_update(struct publisher *publisher);
/* Call it once the streams have changed, before the next update. */
void publisher_forget_removed(struct publisher *publisher);

#endif /* BRBED_PUBLISHER_H */
