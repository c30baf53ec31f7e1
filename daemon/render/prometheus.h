/* SPDX-License-Identifier: GPL-2.0 */
/* Metrics in Prometheus's text format, version 0.0.4. */
#ifndef BRBED_PROMETHEUS_H
#define BRBED_PROMETHEUS_H

#include "base/base.h"
#include "report.h"
#include "status.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* @path_series comes from series_text(). */
void prometheus_metrics(FILE *out, const struct status *status, const struct report *report,
			const char *path_series);
/* Only a daemon has this one. */
void prometheus_health(FILE *out, bool is_healthy);

#endif /* BRBED_PROMETHEUS_H */
