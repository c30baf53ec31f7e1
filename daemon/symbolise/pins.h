/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Pins: open descriptors of the files that processes have mapped. A path may lead elsewhere, or
 * nowhere, by the time a place is named; a pin still gives the file. Any thread may call these.
 */
#ifndef BRBED_PINS_H
#define BRBED_PINS_H

#include "normalise/mappings.h"

#define PINS_MAX 4096 /* and at most half of the limit on descriptors */

/* How long a file that a snapshot touched stays pinned after its last process has gone. */
#define PIN_USED_NS	 (60 * NS_PER_SEC)
#define PIN_ONLY_COPY_NS (3600 * NS_PER_SEC) /* when its path does not lead to it */

struct pins;

/* The pins that belong to @objects, made on first use and freed with it. For its adding thread. */
struct pins *pins_of(struct objects *objects);

/* Touches no file. Returns whether pins_work() now has something to do. */
bool pins_note(struct pins *pins, const struct sighting *sighting, uint64_t now_ns);

/*
 * Opens the files that were noted, and closes those not noted since @stale_ns unless they are to
 * be kept. Spoils an object whose file was rewritten, and then returns the pid of a process that
 * runs the new contents; call it again until it returns 0. One thread at a time.
 */
uint32_t pins_work(struct pins *pins, uint64_t stale_ns);

/*
 * A new descriptor of the object's file, by its pin or else its path, or a negative errno. The
 * build ID is the caller's to check. Sets @pid to a process whose root holds the file, or 0.
 */
int pins_open(const struct objects *objects, const struct object *object, uint32_t *pid);

/* The pinned file proved to be another build, so the next process to map the object is asked. */
void pins_doubt(const struct objects *objects, const struct object *object);

/* @pins may be NULL. */
struct table_usage pins_usage(struct pins *pins);

#endif /* BRBED_PINS_H */
