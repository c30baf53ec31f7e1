/* SPDX-License-Identifier: GPL-2.0 */
/* How one trigger's paths differ between a window and the baseline before it. */
#ifndef BRBED_DIFF_H
#define BRBED_DIFF_H

#include "base/base.h"
#include "report.h"

enum path_change {
	PATH_APPEARED,
	PATH_VANISHED,
	PATH_CHANGED,
	PATH_STEADY
};

struct diff_row {
	const struct report_path *path; /* of either report; its own count means nothing here */
	enum path_change change;
	uint64_t count;
	uint64_t baseline_count;
	double share;
	double baseline_share;
};

struct diff {
	size_t nr_rows;
	struct diff_row rows[]; /* by change, and in each the largest move first; none is steady */
};

/* It points into both reports. Release it with free(). */
struct diff *diff_new(const struct report_trigger *window, const struct report_trigger *baseline);

#endif /* BRBED_DIFF_H */
