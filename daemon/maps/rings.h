/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's notices of code that comes and goes, from a dummy perf event on each CPU. */
#ifndef BRBED_MAPS_RINGS_H
#define BRBED_MAPS_RINGS_H

#include <linux/perf_event.h>

#include "base/base.h"

struct sideband;

/* Opens nothing yet. */
int sideband_new(struct sideband **sideband);
void sideband_free(struct sideband *sideband);

/*
 * Listens on each online CPU to the kernel's symbols and, with @processes, to mmap, fork, exec and
 * exit. Call it again after CPU hotplug, which silences a CPU's events for good. Returns how many
 * CPUs were not being heard until now. One thread at a time, alongside sideband_drain().
 */
int sideband_listen(struct sideband *sideband, bool processes);

/* An epoll descriptor, readable when sideband_drain() has something to hand over. */
int sideband_fd(const struct sideband *sideband);

/* @record is a copy, which may be changed. */
typedef void (*sideband_fn)(void *context, char *record, uint64_t time_ns);

/*
 * Hands over the records up to @until_ns, which must not lie in the future, in time order.
 * Returns whether a ring was so full that records may have been lost.
 */
bool sideband_drain(struct sideband *sideband, uint64_t until_ns, sideband_fn take, void *context);

/* For the thread that drains: the fullest that a ring has been, and how often one filled. */
struct table_usage sideband_usage(const struct sideband *sideband);

#endif /* BRBED_MAPS_RINGS_H */
