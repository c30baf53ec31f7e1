// SPDX-License-Identifier: GPL-2.0
/* How one trigger's paths differ between a window and the baseline before it. */
#include "base/array.h"
#include "report/periods.h"

/* A share has changed if it moved further than chance explains, and far enough to matter. */
#define MIN_STANDARD_ERRORS 3
#define MIN_ODDS_RATIO	    1.5

struct proportion {
	double hits;
	double total;
};

static double share_of(uint64_t count, const struct report_trigger *trigger)
{
	return count ? (double)count / trigger->totals.snapshots : 0;
}

/* The two-proportion z-test, squared. */
static bool is_clearly_above(struct proportion high, struct proportion low)
{
	double pooled, gap;

	if (high.hits * (low.total - low.hits) <
		    MIN_ODDS_RATIO * low.hits * (high.total - high.hits) ||
	    !high.hits || low.hits == low.total)
		return false;
	pooled = (high.hits + low.hits) / (high.total + low.total);
	gap = high.hits / high.total - low.hits / low.total;
	return gap * gap >= MIN_STANDARD_ERRORS * MIN_STANDARD_ERRORS * pooled * (1 - pooled) *
				    (1 / high.total + 1 / low.total);
}

/* Whether a path's share is higher in @high even if a full table hid all that it can in @low. */
static bool rises(uint64_t low_count, const struct report_trigger *low, uint64_t high_count,
		  const struct report_trigger *high)
{
	uint64_t at_most = MIN(low_count + low->max_undercount, low->totals.snapshots);

	return !at_most ||
	       is_clearly_above((struct proportion){ high_count, high->totals.snapshots },
				(struct proportion){ at_most, low->totals.snapshots });
}

static enum path_change judge(const struct diff_row *row, const struct report_trigger *window,
			      const struct report_trigger *baseline)
{
	if (rises(row->baseline_count, baseline, row->count, window))
		return row->baseline_count ? PATH_CHANGED : PATH_APPEARED;
	if (rises(row->count, window, row->baseline_count, baseline))
		return row->count ? PATH_CHANGED : PATH_VANISHED;
	return PATH_STEADY;
}

static int compare_paths(const void *a, const void *b)
{
	const struct report_path *left = ((const struct diff_row *)a)->path;
	const struct report_path *right = ((const struct diff_row *)b)->path;

	return COMPARE(left->id, right->id) ?: strcmp(left->group ?: "", right->group ?: "");
}

static double move_of(const struct diff_row *row)
{
	return MAX(row->share, row->baseline_share) - MIN(row->share, row->baseline_share);
}

static int compare_changes(const void *a, const void *b)
{
	const struct diff_row *left = a, *right = b;

	if (left->change != right->change)
		return COMPARE(left->change, right->change);
	return COMPARE(move_of(right), move_of(left)) ?: compare_paths(a, b);
}

/* Sums the rows of each path, and keeps those that are not steady. */
static void fold_rows(struct diff *diff, const struct report_trigger *window,
		      const struct report_trigger *baseline)
{
	size_t kept = 0;

	for (size_t i = 0; i < diff->nr_rows;) {
		struct diff_row row = { .path = diff->rows[i].path };

		for (; i < diff->nr_rows && !compare_paths(&row, &diff->rows[i]); i++) {
			row.count += diff->rows[i].count;
			row.baseline_count += diff->rows[i].baseline_count;
		}
		row.share = share_of(row.count, window);
		row.baseline_share = share_of(row.baseline_count, baseline);
		row.change = judge(&row, window, baseline);
		if (row.change != PATH_STEADY)
			diff->rows[kept++] = row;
	}
	diff->nr_rows = kept;
}

struct diff *diff_new(const struct report_trigger *window, const struct report_trigger *baseline)
{
	struct diff *diff = calloc(1, sizeof(*diff) + (window->nr_paths + baseline->nr_paths) *
							      sizeof(*diff->rows));

	if (!diff)
		return NULL;
	for (size_t i = 0; i < window->nr_paths; i++)
		diff->rows[diff->nr_rows++] =
			(struct diff_row){ &window->paths[i], .count = window->paths[i].count };
	for (size_t i = 0; i < baseline->nr_paths; i++)
		diff->rows[diff->nr_rows++] =
			(struct diff_row){ &baseline->paths[i],
					   .baseline_count = baseline->paths[i].count };
	qsort(diff->rows, diff->nr_rows, sizeof(*diff->rows), compare_paths);
	fold_rows(diff, window, baseline);
	qsort(diff->rows, diff->nr_rows, sizeof(*diff->rows), compare_changes);
	return diff;
}
