/* SPDX-License-Identifier: GPL-2.0 */
/* Reports, the status and errors as JSON. Each returns 0 or -ENOMEM. */
#ifndef BRBED_RENDER_JSON_H
#define BRBED_RENDER_JSON_H

#include "render/format.h"
#include "report/periods.h"
#include "status.h"

int json_report(FILE *out, const struct report *report, const struct view *view);
int json_trigger(FILE *out, const struct report *report, const struct report_trigger *trigger,
		 const struct view *view);
int json_status(FILE *out, const struct status *status, const struct report *report);
/* RFC 9457 */
int json_problem(FILE *out, unsigned int code, const char *title, const char *detail);

/* Timelines, snapshots and diffs as JSON. Each returns 0 or -ENOMEM. */

int json_timeline(FILE *out, const char *name, const struct intervals *intervals);
int json_snapshots(FILE *out, const char *name, const struct snapshot_list *list);
int json_diff(FILE *out, const struct window_diff *result, const struct view *view);

#endif /* BRBED_RENDER_JSON_H */
