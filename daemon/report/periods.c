// SPDX-License-Identifier: GPL-2.0
/* Windows, diffs and timelines out of the pasts. */
#include "aggregate/past.h"
#include "report/periods.h"

DEFINE_CLEANUP(struct tally *, tally_free)

/* What one stream counted in one period. */
struct part {
	const struct stream *stream;
	struct period period;
	uint64_t hits[NR_OUTCOMES];
	struct tally *tally;
};

void excerpt_free(struct excerpt *excerpt)
{
	if (!excerpt)
		return;
	free(excerpt->diff);
	report_free(excerpt->window);
	report_free(excerpt->baseline);
	arena_destroy(&excerpt->arena);
	names_release(excerpt->names);
	names_release(excerpt->lines);
	free(excerpt);
}

uint64_t wall_clock_shift(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec - monotonic_ns();
}

static struct part part_before(const struct stream *stream, uint64_t end_ns, uint32_t seconds)
{
	return (struct part){ .stream = stream,
			      .period = past_period(stream->past, end_ns, seconds * NS_PER_SEC) };
}

static struct part latest_part(const struct stream *stream, uint32_t seconds)
{
	return part_before(stream, stream->past->sealed.ns, seconds);
}

static int sum_part(struct part *part)
{
	const struct tally *total = part->stream->total;
	struct tally *sum __cleanup(tally_free) = tally_new(&total->shape, tally_size(total));

	if (!sum)
		return -ENOMEM;
	past_sum(part->stream->past, part->period, sum, part->hits);
	if (tally_mend(sum, total))
		return -ENOMEM;
	part->tally = tally_copy(sum, SIZE_MAX);
	return part->tally ? 0 : -ENOMEM;
}

static int report_parts(struct pipeline *pipeline, struct part *parts, size_t count,
			bool paths_only, struct report **report)
{
	struct report_input inputs[PIPELINE_MAX_STREAMS];
	struct report_request request = { pipeline, inputs, count, .paths_only = paths_only };
	uint64_t shift = wall_clock_shift();
	int err = 0;

	for (size_t i = 0; i < count && !err; i++) {
		err = sum_part(&parts[i]);
		inputs[i] = (struct report_input){ parts[i].stream, parts[i].tally, parts[i].hits };
	}
	err = err ?: report_build(&request, report);
	for (size_t i = 0; i < count; i++) {
		tally_free(parts[i].tally);
		if (err)
			continue;
		(*report)->triggers[i].start = timespec_of(parts[i].period.start_ns + shift);
		(*report)->end = timespec_of(parts[i].period.end_ns + shift);
	}
	return err;
}

int excerpt_window(struct excerpt *excerpt, struct pipeline *pipeline,
		   struct stream *const *streams, size_t count, uint32_t seconds)
{
	struct part parts[PIPELINE_MAX_STREAMS];

	for (size_t i = 0; i < count; i++)
		parts[i] = latest_part(streams[i], seconds);
	return report_parts(pipeline, parts, count, false, &excerpt->window);
}

int excerpt_diff(struct excerpt *excerpt, struct pipeline *pipeline, struct stream *stream,
		 const struct excerpt_request *request)
{
	struct part window = latest_part(stream, request->window);
	struct part baseline = part_before(stream, window.period.start_ns, request->baseline);

	if (report_parts(pipeline, &window, 1, true, &excerpt->window) ||
	    report_parts(pipeline, &baseline, 1, true, &excerpt->baseline))
		return -ENOMEM;
	excerpt->baseline->end = excerpt->window->triggers->start;
	if (baseline.period.start_ns == baseline.period.end_ns)
		excerpt->baseline->triggers->start = excerpt->baseline->end;
	excerpt->diff = diff_new(excerpt->window->triggers, excerpt->baseline->triggers);
	return excerpt->diff ? 0 : -ENOMEM;
}

void excerpt_timeline(struct excerpt *excerpt, const struct stream *stream, uint32_t seconds)
{
	const struct mark *now = &stream->past->sealed;
	uint64_t from_ns = now->ns - MIN(now->ns, seconds * NS_PER_SEC), shift = wall_clock_shift();
	struct mark marks[TIMELINE_MAX_MARKS];

	excerpt->nr_intervals = timeline_read(&stream->past->timeline, from_ns, now, marks) - 1;
	for (size_t i = 0; i < excerpt->nr_intervals; i++) {
		struct interval *interval = &excerpt->intervals[i];

		interval->start = timespec_of(marks[i].ns + shift);
		interval->end = timespec_of(marks[i + 1].ns + shift);
		for (int outcome = 0; outcome < NR_OUTCOMES; outcome++)
			interval->hits[outcome] =
				marks[i + 1].hits[outcome] - marks[i].hits[outcome];
	}
}
