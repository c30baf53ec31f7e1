/* SPDX-License-Identifier: GPL-2.0 */
/* Metrics in Prometheus's text format, version 0.0.4. */
#ifndef BRBED_RENDER_PROMETHEUS_H
#define BRBED_RENDER_PROMETHEUS_H

#include "base/base.h"
#include "report.h"
#include "status.h"

/*
 * The series of brbed_path_hits_total. They are counted apart from the tallies, which forget
 * rare paths, because a series must never fall.
 */

/* A series that has stood still this long may give its room to a new path. */
#define SERIES_IDLE_NS (30 * 60 * NS_PER_SEC)
/* The last quarter of the cap is for paths with at least this many hits. */
#define SERIES_FREQUENT_HITS 8

struct series;

struct series *series_new(size_t max_series);
void series_free(struct series *series);
DEFINE_CLEANUP(struct series *, series_free)

/* A lower cap ends no series; it only keeps new ones out. */
void series_set_cap(struct series *series, size_t max_series);

/* Adds @window, a report of the hits since the last call. What has no series goes to "other". */
int series_add(struct series *series, const struct report *window, uint64_t now_ns);
void series_remove_trigger(struct series *series, const char *name);

/* The samples alone, without HELP or TYPE. */
void series_print(FILE *out, const struct series *series, bool only_public);
struct table_usage series_usage(const struct series *series);

/* Prints KEY="VALUE", escaped as Prometheus wants it. */
void print_label(FILE *out, const char *key, const char *value);

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

void prometheus_metrics(FILE *out, const struct status *status, const struct report *report,
			const struct series *series, bool only_public);
/* Only a daemon has this one. */
void prometheus_health(FILE *out, bool is_healthy);

#endif /* BRBED_RENDER_PROMETHEUS_H */
