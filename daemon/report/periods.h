/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A part of the past, named and finished for one reader. The thread that owns the pasts and the
 * symboliser makes it. It refers to nothing of theirs, and any thread may read or free it.
 */
#ifndef BRBED_REPORT_PERIODS_H
#define BRBED_REPORT_PERIODS_H

#include "aggregate/examples.h"
#include "aggregate/past.h"
#include "base/arena.h"
#include "base/base.h"
#include "pipeline/pipeline.h"
#include "report.h"

/* How one trigger's paths differ between a window and the baseline before it. */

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

enum excerpt_kind {
	EXCERPT_NONE,
	EXCERPT_WINDOW,
	EXCERPT_DIFF,
	EXCERPT_TIMELINE,
	EXCERPT_SNAPSHOTS
};

struct excerpt_request {
	enum excerpt_kind kind;
	const char *trigger; /* a window can be of all, for NULL */
	uint32_t window;     /* seconds */
	uint32_t baseline;
	bool is_strangers;

	/* Which snapshots. */
	size_t limit; /* or 0 for all */
	const char *group;
	bool has_path;
	uint64_t path;
};

struct interval {
	struct timespec start;
	struct timespec end;
	uint64_t hits[NR_OUTCOMES];
};

/* What is not exposed has been left out already. */
struct whole_snapshot {
	bool has_time, has_pid, interrupted;
	struct timespec time;
	uint32_t cpu; /* or CPU_UNKNOWN */
	uint32_t pid;
	const char *comm; /* or NULL */
	uint64_t path;
	const char *site;
	const char *group;
	uint32_t nr_branches;
	uint32_t nr_frames;
	struct whole_branch {
		struct report_branch branch;
		uint64_t from_address; /* or 0 */
		uint64_t to_address;
		uint16_t cycles;
		bool mispredicted;
	} * branches;
	struct whole_frame {
		const struct place_name *name;
		uint64_t address; /* or 0 */
	} * frames;
};

struct excerpt {
	enum source source;
	struct report *window;
	struct report *baseline;
	struct diff *diff;
	size_t nr_intervals;
	struct interval intervals[TIMELINE_MAX_MARKS - 1];
	size_t nr_snapshots;
	struct whole_snapshot *snapshots; /* newest first */
	bool truncated;			  /* the limit left snapshots out */

	struct arena arena;
	struct names *names;
	struct names *lines;
};

void excerpt_free(struct excerpt *excerpt);
DEFINE_CLEANUP(struct excerpt *, excerpt_free)

/* Each fills its part of a zeroed @excerpt, and fails only for want of memory. */
int excerpt_window(struct excerpt *excerpt, struct pipeline *pipeline,
		   struct stream *const *streams, size_t count, uint32_t seconds);
int excerpt_diff(struct excerpt *excerpt, struct pipeline *pipeline, struct stream *stream,
		 const struct excerpt_request *request);
void excerpt_timeline(struct excerpt *excerpt, const struct stream *stream, uint32_t seconds);

struct snapshot_search {
	struct pipeline *pipeline;
	const struct stream *stream;
	struct example_copy *example_copy;
	const struct excerpt_request *request;
	uint32_t expose; /* EXPOSE_* */
};

int excerpt_snapshots(struct excerpt *excerpt, const struct snapshot_search *search);

/* Added to monotonic_ns(), gives the wall clock. */
uint64_t wall_clock_shift(void);

#endif /* BRBED_REPORT_PERIODS_H */
