// SPDX-License-Identifier: GPL-2.0
/* Makes a finished report out of tallies, by sorting and naming their rows. */
#include "report/builder.h"
#include "report/identity.h"
#include "symbolise/line_finder.h"

#define GROUP_NAMES_MEMORY (64 * 1024)
#define PROMINENT_ROWS	   5

struct owned_report {
	struct report report;
	struct arena arena;
	struct names *names;
	struct names *lines;
};

struct group_name_row {
	struct row row;
	struct group group;
	const char *name;
};

typedef void (*fill_row_fn)(struct builder *builder, const void *row, void *out);

static const struct place_name *find_name(struct builder *builder, place_t place, bool is_return)
{
	const struct pipeline *pipeline = builder->request->pipeline;
	const struct place_name *name = NULL;

	if (pipeline->line_finder)
		name = line_finder_find(pipeline->line_finder, builder->lines, place, is_return,
					builder->is_prominent);
	return name ?: symboliser_name(pipeline->symboliser, place, is_return);
}

const struct place_name *name_place(struct builder *builder, place_t place)
{
	return find_name(builder, place, false);
}

const char *name_group(struct builder *builder, const struct group *group)
{
	struct group_name_row *known;
	char name[GROUP_MAX_NAME];

	if (!builder->stream->namer)
		return NULL;
	known = table_count(&builder->group_names, group, 1);
	if (!known->name) {
		stream_name_group(builder->stream, builder->request->pipeline->objects, group,
				  name);
		known->name = arena_strdup(builder->arena, name);
	}
	return known->name;
}

static struct report_branch name_step(struct builder *builder, const struct step *step)
{
	return (struct report_branch){
		.from = name_place(builder, step->from),
		.to = name_place(builder, step->to),
		.type = step->type,
	};
}

static void fill_group(struct builder *builder, const void *row, void *out)
{
	const struct group_row *group = row;

	*(struct report_group *)out = (struct report_group){
		.name = name_group(builder, &group->group),
		.count = group->row.count,
	};
}

static void fill_edge(struct builder *builder, const void *row, void *out)
{
	const struct edge_row *edge = row;

	*(struct report_edge *)out = (struct report_edge){
		.branch = name_step(builder, &edge->key.step),
		.group = name_group(builder, &edge->key.group),
		.count = edge->row.count,
		.mispredicted = edge->mispredicted,
		.cycles = edge->cycles,
		.timed = edge->timed,
	};
}

static void fill_run(struct builder *builder, const void *row, void *out)
{
	const struct edge_row *run = row;

	*(struct report_run *)out = (struct report_run){
		.first = name_place(builder, run->key.step.from),
		.last = name_place(builder, run->key.step.to),
		.group = name_group(builder, &run->key.group),
		.count = run->row.count,
	};
}

static void fill_branches(struct builder *builder, const struct path_row *row,
			  struct report_path *path)
{
	struct report_branch *branches =
		arena_alloc(builder->arena, row->length * sizeof(*branches));

	if (!branches)
		return;
	for (uint32_t i = 0; i < row->length; i++)
		branches[i] = name_step(builder, &row->steps[i]);
	path->branches = branches;
	path->nr_branches = row->length;
}

static void fill_frames(struct builder *builder, const struct path_row *row,
			struct report_path *path)
{
	const struct path_example *example = path_example(builder->tally, row);
	bool is_stack = builder->tally->shape.paths_are_stacks;
	uint32_t count = is_stack ? row->length : example->nr_frames;
	const struct place_name **frames = arena_alloc(builder->arena, count * sizeof(void *));

	if (!frames)
		return;
	for (uint32_t i = 0; i < count; i++) {
		place_t place = is_stack ? row->steps[i].from : example->frames[i];

		/* The innermost frame is where the code was, which may be a function's start. */
		frames[i] = find_name(builder, place, i > 0);
	}
	path->frames = frames;
	path->nr_frames = count;
}

static void fill_path(struct builder *builder, const void *table_row, void *out)
{
	const struct path_row *row = table_row;
	const struct place_name *hook =
		name_place(builder, path_example(builder->tally, row)->hook);
	struct report_path *path = out;
	char site[PLACE_MAX_TEXT] = "[interrupted]";

	path->interrupted = row->interrupted;
	path->mended = path_example(builder->tally, row)->mended;
	if (!builder->tally->shape.paths_are_stacks)
		fill_branches(builder, row, path);
	fill_frames(builder, row, path);
	if (builder->arena->failed)
		return;
	if (row->length)
		place_text(path_site(path, &builder->stream->trigger, hook), site);
	path->site = arena_strdup(builder->arena, site);
	path->id = path_id(path);
	path->group = name_group(builder, &row->group);
	path->count = row->row.count;
}

/* Ties go to the row that was seen first, so that one input always gives one report. */
static int compare_rows(const void *a, const void *b)
{
	const struct row *left = *(const void *const *)a, *right = *(const void *const *)b;

	if (left->count != right->count)
		return left->count < right->count ? 1 : -1;
	return left < right ? -1 : 1;
}

const void **sorted_rows(const struct table *table)
{
	const void **sorted = calloc(table->used + 1, sizeof(void *));

	if (!sorted)
		return NULL;
	for (uint32_t i = 0; i < table->used; i++)
		sorted[i] = table_row(table, i);
	qsort(sorted, table->used, sizeof(void *), compare_rows);
	return sorted;
}

static void *build_rows(struct builder *builder, const struct table *table, size_t limit,
			size_t out_size, fill_row_fn fill, size_t *nr_rows)
{
	const void **sorted __cleanup(free) = sorted_rows(table);
	size_t count = limit ? MIN(limit, table->used) : table->used;
	char *rows = arena_alloc(builder->arena, count * out_size);

	if (!sorted || !rows) {
		builder->arena->failed = true;
		return NULL;
	}
	for (size_t i = 0; i < count; i++) {
		builder->is_prominent = i < PROMINENT_ROWS && !builder->request->paths_only;
		fill(builder, sorted[i], rows + i * out_size);
	}

	builder->out->truncated |= count < table->used || table->dropped;
	*nr_rows = count;
	return rows;
}

static void build_tables(struct builder *builder)
{
	const struct tally *tally = builder->tally;
	struct report_trigger *out = builder->out;
	size_t limit = builder->request->limit;

	out->paths = build_rows(builder, &tally->paths, limit, sizeof(*out->paths), fill_path,
				&out->nr_paths);
	if (builder->request->paths_only)
		return;
	out->edges = build_rows(builder, &tally->edges, limit, sizeof(*out->edges), fill_edge,
				&out->nr_edges);
	out->runs = build_rows(builder, &tally->runs, limit, sizeof(*out->runs), fill_run,
			       &out->nr_runs);
	if (builder->stream->namer)
		out->groups = build_rows(builder, &tally->groups, 0, sizeof(*out->groups),
					 fill_group, &out->nr_groups);
	if (tally->histories.used && !builder->arena->failed)
		build_contrast(builder);
}

static void build_trigger(const struct report_request *request, const struct report_input *input,
			  struct owned_report *owned, struct report_trigger *out)
{
	struct arena *arena = &owned->arena;
	struct builder builder = { request, input->stream, input->tally,
				   arena,   owned->lines,  .out = out };

	out->trigger = input->stream->trigger;
	out->source = input->stream->source;
	out->privacy = input->stream->privacy;
	out->start = input->stream->start;
	if (input->stream->failure)
		out->failure = arena_strdup(arena, input->stream->failure);
	if (input->stream->why_missed[0])
		out->why_missed = arena_strdup(arena, input->stream->why_missed);
	memcpy(out->hits, input->hits, sizeof(out->hits));
	out->totals = input->tally->totals;
	out->nr_distinct_paths = input->tally->paths.used;
	out->max_undercount = input->tally->paths.floor + input->tally->merged_undercount;

	if (table_init(&builder.group_names, sizeof(struct group_name_row), sizeof(struct group),
		       GROUP_NAMES_MEMORY))
		arena->failed = true;
	else
		build_tables(&builder);
	table_destroy(&builder.group_names);
}

int report_build(const struct report_request *request, struct report **result)
{
	struct owned_report *owned = calloc(1, sizeof(*owned));
	struct report *report __cleanup(report_free) = (struct report *)owned;

	if (!owned)
		return -ENOMEM;
	report->end = request->pipeline->end;
	if (request->pipeline->options.symbols.live)
		clock_gettime(CLOCK_REALTIME, &report->end);
	owned->names = names_hold(request->pipeline->symboliser);
	if (request->pipeline->line_finder)
		owned->lines = line_finder_hold(request->pipeline->line_finder);
	report->nr_triggers = request->nr_inputs;
	report->triggers =
		arena_alloc(&owned->arena, request->nr_inputs * sizeof(*report->triggers));
	for (size_t i = 0; i < request->nr_inputs && !owned->arena.failed; i++)
		build_trigger(request, &request->inputs[i], owned, &report->triggers[i]);
	if (owned->arena.failed)
		return -ENOMEM;
	*result = take_ptr(report);
	return 0;
}

void report_free(struct report *report)
{
	struct owned_report *owned = (struct owned_report *)report;

	if (!owned)
		return;
	names_release(owned->names);
	names_release(owned->lines);
	arena_destroy(&owned->arena);
	free(owned);
}
