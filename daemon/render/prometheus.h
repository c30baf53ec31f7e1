/* SPDX-License-Identifier: GPL-2.0 */
/* Metrics in Prometheus's text format, version 0.0.4. */
#ifndef BRBED_PROMETHEUS_H
#define BRBED_PROMETHEUS_H

#include "render/series.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

void prometheus_metrics(FILE *out, const struct status *status, const struct report *report,
			const struct series_text *path_series);
/* Only a daemon has this one. */
void prometheus_health(FILE *out, bool is_healthy);

#endif /* BRBED_PROMETHEUS_H */
