// SPDX-License-Identifier: GPL-2.0
/* Picks the examples that a reader asked for, and names them. */
#include "base/text.h"
#include "config/config.h"
#include "report/periods.h"
#include "symbolise/line_finder.h"

#define SCRATCH_MEMORY (256 * 1024)
/* An example reaches further back than its path, so its older places may have no lines yet. */
#define LINES_WAIT_NS (100 * NS_PER_MS)

DEFINE_CLEANUP(struct tally *, tally_free)

/* Reports the example as if it were the only hit, so that its path is named as in any report. */
static int report_alone(const struct snapshot_search *search, const struct example *example,
			struct tally *scratch, struct report **report)
{
	const uint64_t hits[NR_OUTCOMES] = {};
	struct report_input input = { search->stream, scratch, hits };
	struct snapshot snapshot;

	example_restore(example, &snapshot);
	tally_clear(scratch);
	tally_add(scratch, &snapshot, &example->group);
	if (tally_mend(scratch, search->stream->total ?: search->stream->tally))
		return -ENOMEM;
	return report_build(
		&(struct report_request){ search->pipeline, &input, 1, .paths_only = true },
		report);
}

static bool is_wanted(const struct excerpt_request *request, const struct report_path *path)
{
	return (!request->has_path || path->id == request->path) &&
	       (!request->group || (path->group && !strcmp(path->group, request->group)));
}

static void describe_hit(const struct snapshot_search *search, const struct example *example,
			 struct arena *arena, struct whole_snapshot *out)
{
	const struct pipeline *pipeline = search->pipeline;
	char comm[4 * COMM_SIZE + 1];

	out->has_time = example->time_ns != UINT64_MAX;
	out->time = timespec_of(example->time_ns + (pipeline->options.in_windows ?
							    wall_clock_shift() :
							    pipeline->clock_shift_ns));
	out->cpu = example->cpu;
	if (!(search->expose & EXPOSE_PROCESSES))
		return;
	out->has_pid = true;
	out->pid = example->pid;
	if (*text_printable(comm, sizeof(comm), example->comm, COMM_SIZE))
		out->comm = arena_strdup(arena, comm);
}

static void add_snapshot(struct excerpt *excerpt, const struct snapshot_search *search,
			 const struct example *example, const struct report_path *path)
{
	struct whole_snapshot *out = &excerpt->snapshots[excerpt->nr_snapshots++];
	struct arena *arena = &excerpt->arena;

	describe_hit(search, example, arena, out);
	out->interrupted = example->interrupted;
	out->path = path->id;
	out->site = arena_strdup(arena, path->site);
	out->group = path->group ? arena_strdup(arena, path->group) : NULL;
	out->nr_branches = example->nr_branches;
	out->branches = arena_alloc(arena, out->nr_branches * sizeof(*out->branches));
	out->nr_frames = example->nr_frames;
	out->frames = arena_alloc(arena, out->nr_frames * sizeof(*out->frames));
}

/* Leaves the example of excerpt->snapshots[N] in @chosen[N], which is NULL past the last. */
static int choose(struct excerpt *excerpt, const struct snapshot_search *search,
		  const struct example *const *all, size_t count, const struct example **chosen)
{
	const struct excerpt_request *request = search->request;
	struct tally *scratch __cleanup(tally_free) =
		tally_new(&search->stream->tally->shape, SCRATCH_MEMORY);

	for (size_t i = 0; i < count && !excerpt->truncated; i++) {
		struct report *report __cleanup(report_free) = NULL;

		if (!scratch || report_alone(search, all[i], scratch, &report))
			return -ENOMEM;
		if (!is_wanted(request, report->triggers->paths))
			continue;
		excerpt->truncated = request->limit && excerpt->nr_snapshots == request->limit;
		if (excerpt->truncated)
			continue;
		chosen[excerpt->nr_snapshots] = all[i];
		add_snapshot(excerpt, search, all[i], report->triggers->paths);
	}
	return excerpt->arena.failed ? -ENOMEM : 0;
}

static const struct place_name *find_name(const struct excerpt *excerpt,
					  const struct pipeline *pipeline, place_t place,
					  bool is_return)
{
	const struct place_name *name = NULL;

	if (pipeline->line_finder)
		name = line_finder_find(pipeline->line_finder, excerpt->lines, place, is_return,
					true);
	return name ?: symboliser_name(pipeline->symboliser, place, is_return);
}

static void name_places(const struct excerpt *excerpt, const struct snapshot_search *search,
			const struct example *example, struct whole_snapshot *out)
{
	const struct pipeline *pipeline = search->pipeline;
	bool shows_addresses = search->expose & EXPOSE_ADDRESSES;

	for (uint32_t i = 0; i < example->nr_branches; i++) {
		const struct example_branch *kept = &example->branches[i];

		out->branches[i] = (struct whole_branch){
			.branch = { find_name(excerpt, pipeline, kept->branch.from, false),
				    find_name(excerpt, pipeline, kept->branch.to, false),
				    kept->branch.type },
			.from_address = shows_addresses ? kept->from_address : 0,
			.to_address = shows_addresses ? kept->to_address : 0,
			.cycles = kept->branch.cycles,
			.mispredicted = kept->branch.mispredicted,
		};
	}
	for (uint32_t i = 0; i < example->nr_frames; i++) {
		const struct example_frame *kept = &example_frames(example)[i];

		out->frames[i].name = find_name(excerpt, pipeline, kept->place, i > 0);
		out->frames[i].address = shows_addresses ? kept->address : 0;
	}
}

static void name_all(struct excerpt *excerpt, const struct snapshot_search *search,
		     const struct example *const *chosen)
{
	const struct pipeline *pipeline = search->pipeline;

	names_release(excerpt->names);
	names_release(excerpt->lines);
	excerpt->names = names_hold(pipeline->symboliser);
	excerpt->lines = pipeline->line_finder ? line_finder_hold(pipeline->line_finder) : NULL;
	for (size_t i = 0; chosen[i]; i++)
		name_places(excerpt, search, chosen[i], &excerpt->snapshots[i]);
}

int excerpt_snapshots(struct excerpt *excerpt, const struct snapshot_search *search)
{
	struct line_finder *line_finder = search->pipeline->line_finder;
	size_t count;
	const struct example *const *all = example_copy_list(search->example_copy, &count);
	const struct example **chosen __cleanup(free) = calloc(count + 1, sizeof(void *));

	excerpt->source = search->stream->source;
	excerpt->snapshots = arena_alloc(&excerpt->arena, count * sizeof(*excerpt->snapshots));
	if (!chosen || !excerpt->snapshots || choose(excerpt, search, all, count, chosen))
		return -ENOMEM;
	name_all(excerpt, search, chosen);
	if (!line_finder)
		return 0;
	line_finder_wait(line_finder, LINES_WAIT_NS);
	if (line_finder_has_news(line_finder))
		name_all(excerpt, search, chosen);
	return 0;
}
