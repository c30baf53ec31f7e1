/* SPDX-License-Identifier: GPL-2.0 */
/* Which objects' files the parser has open, and which have proved to be missing or harmful. */
#ifndef BRBED_SOURCES_H
#define BRBED_SOURCES_H

#include "symbolise/finder.h"

/* The slot that is left for files which are no object's. */
#define SPARE_SLOT 0

struct sources;

struct sources *sources_new(const struct finder *finder);
void sources_free(struct sources *sources);

/* Whether sources_locate() is worth calling. A missing file is looked for again now and then. */
bool sources_available(struct sources *sources, const struct object *object);

/* Answers a REQUEST_LOCATE or REQUEST_CODE, or returns NULL. The reply lasts until the next. */
const struct reply *sources_locate(struct sources *sources, const struct object *object,
				   struct request *request);

/* As symboliser_tidy(). */
uint64_t sources_tidy(struct sources *sources);

struct table_usage sources_usage(const struct sources *sources);

#endif /* BRBED_SOURCES_H */
