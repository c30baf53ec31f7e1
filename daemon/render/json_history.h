/* SPDX-License-Identifier: GPL-2.0 */
/* Timelines, snapshots and diffs as JSON. Each returns 0 or -ENOMEM. */
#ifndef BRBED_JSON_HISTORY_H
#define BRBED_JSON_HISTORY_H

#include "history/excerpt.h"
#include "render/view.h"

int json_timeline(FILE *out, const char *name, const struct excerpt *excerpt);
int json_snapshots(FILE *out, const char *name, const struct excerpt *excerpt);
int json_diff(FILE *out, const struct excerpt *excerpt, const struct view *view);

#endif /* BRBED_JSON_HISTORY_H */
