/* SPDX-License-Identifier: GPL-2.0 */
/* Branch stacks as perf's own users get them. */
#ifndef LAB_SAMPLES_H
#define LAB_SAMPLES_H

#include <stdio.h>

#include "snapshot.h"

typedef void sample_handler(const struct perf_branch_entry *entries, int count, void *context);

/* The ring of an event whose samples hold a branch stack and nothing else. */
struct perf_event_mmap_page *samples_map(int event);
void samples_unmap(struct perf_event_mmap_page *ring);
void samples_drain(struct perf_event_mmap_page *ring, sample_handler *handler, void *context);

/* Reads the output of `perf script -F brstack`. */
void samples_parse(FILE *script, sample_handler *handler, void *context);

#endif
