// SPDX-License-Identifier: GPL-2.0
/* One trigger's counts of groups, paths, edges and runs. */
#include "aggregate/tally.h"

static size_t path_key_size(uint32_t depth)
{
	return sizeof(struct path_row) - sizeof(struct row) + depth * sizeof(struct step);
}

static size_t path_example_size(const struct tally_shape *shape)
{
	return sizeof(struct path_example) +
	       (shape->keep_stacks ? TALLY_MAX_STACK * sizeof(place_t) : 0);
}

static int init_edges(struct table *table, size_t memory)
{
	return table_init(table, sizeof(struct edge_row), sizeof(struct edge_key), memory);
}

struct tally *tally_new(const struct tally_shape *shape, size_t memory)
{
	size_t key_size = path_key_size(shape->depth), share = memory / 32;
	size_t path_size = sizeof(struct row) + key_size + path_example_size(shape);
	size_t edge_share = shape->paths_are_stacks ? 0 : 10 * share;
	size_t run_share = shape->count_runs ? edge_share : 0;
	struct tally *tally = calloc(1, sizeof(*tally));

	if (!tally)
		return NULL;
	tally->shape = *shape;
	if (table_init(&tally->groups, sizeof(struct group_row), sizeof(struct group), share) ||
	    init_edges(&tally->edges, edge_share) || init_edges(&tally->runs, run_share) ||
	    table_init(&tally->paths, path_size, key_size, 31 * share - edge_share - run_share)) {
		tally_free(tally);
		return NULL;
	}
	return tally;
}

void tally_free(struct tally *tally)
{
	if (!tally)
		return;
	table_destroy(&tally->groups);
	table_destroy(&tally->paths);
	table_destroy(&tally->edges);
	table_destroy(&tally->runs);
	free(tally);
}

void tally_clear(struct tally *tally)
{
	tally->totals = (struct totals){};
	tally->merged_undercount = 0;
	table_clear(&tally->groups);
	table_clear(&tally->paths);
	table_clear(&tally->edges);
	table_clear(&tally->runs);
}

static void add_edge(struct tally *tally, const struct branch *branch, const struct group *group)
{
	struct edge_key key = { *group, { branch->from, branch->to, branch->type } };
	struct edge_row *edge = table_count(&tally->edges, &key, 1);

	edge->mispredicted += branch->mispredicted;
	edge->cycles += branch->cycles;
	edge->timed += !!branch->cycles;
	tally->totals.mispredicted += branch->mispredicted;
	tally->totals.by_type[branch->type]++;
}

static void add_run(struct tally *tally, const struct branch *branch, const struct group *group)
{
	struct edge_key key = { *group, { branch[1].to, branch->from, 0 } };

	table_count(&tally->runs, &key, 1);
}

static struct step path_step(const struct tally *tally, const struct snapshot *snapshot, uint32_t i)
{
	const struct branch *branch = &snapshot->branches[i];

	if (tally->shape.paths_are_stacks)
		return (struct step){ .from = snapshot->frames[i] };
	return (struct step){ branch->from, branch->to, branch->type };
}

static void add_path(struct tally *tally, const struct snapshot *snapshot, uint32_t length,
		     const struct group *group)
{
	struct {
		struct group group;
		uint64_t length;
		struct step steps[TRIGGER_MAX_DEPTH];
	} key;
	struct path_example *example;

	key.group = *group;
	key.length = MIN(length, tally->shape.depth);
	for (uint32_t i = 0; i < tally->shape.depth; i++)
		key.steps[i] = i < length ? path_step(tally, snapshot, i) : (struct step){};

	example = path_example(tally, table_count(&tally->paths, &key, 1));
	example->hook = snapshot->hook;
	if (tally->shape.keep_stacks) {
		example->nr_frames = MIN(snapshot->nr_frames, TALLY_MAX_STACK);
		memcpy(example->frames, snapshot->frames, example->nr_frames * sizeof(place_t));
	}
}

void tally_add(struct tally *tally, const struct snapshot *snapshot, const struct group *group)
{
	uint32_t length =
		tally->shape.paths_are_stacks ? snapshot->nr_frames : snapshot->nr_branches;

	tally->totals.probe_branches += snapshot->nr_probe_branches;
	if (!length)
		return;
	tally->totals.snapshots++;
	table_count(&tally->groups, group, 1);
	add_path(tally, snapshot, length, group);
	if (tally->shape.paths_are_stacks)
		return;

	tally->totals.branches += length;
	for (uint32_t i = 0; i < length; i++) {
		add_edge(tally, &snapshot->branches[i], group);
		if (tally->shape.count_runs && snapshot->branches[i].follows_older)
			add_run(tally, &snapshot->branches[i], group);
	}
}

static void merge_totals(struct totals *totals, const struct totals *window)
{
	totals->snapshots += window->snapshots;
	totals->branches += window->branches;
	totals->mispredicted += window->mispredicted;
	totals->probe_branches += window->probe_branches;
	for (int type = 0; type < NR_BRANCH_TYPES; type++)
		totals->by_type[type] += window->by_type[type];
}

static void *merge_row(struct table *table, const struct row *row)
{
	return table_count(table, row + 1, row->count);
}

static void merge_edges(struct table *table, const struct table *window)
{
	table->dropped += window->dropped;
	for (uint32_t i = 0; i < window->used; i++) {
		const struct edge_row *part = table_row(window, i);
		struct edge_row *edge = merge_row(table, &part->row);

		edge->mispredicted += part->mispredicted;
		edge->cycles += part->cycles;
		edge->timed += part->timed;
	}
}

void tally_merge(struct tally *tally, const struct tally *window)
{
	merge_totals(&tally->totals, &window->totals);
	merge_edges(&tally->edges, &window->edges);
	merge_edges(&tally->runs, &window->runs);

	tally->groups.dropped += window->groups.dropped;
	for (uint32_t i = 0; i < window->groups.used; i++)
		merge_row(&tally->groups, table_row(&window->groups, i));

	tally->paths.dropped += window->paths.dropped;
	tally->merged_undercount += window->paths.floor + window->merged_undercount;
	for (uint32_t i = 0; i < window->paths.used; i++) {
		const struct path_row *part = table_row(&window->paths, i);

		memcpy(path_example(tally, merge_row(&tally->paths, &part->row)),
		       path_example(window, part), path_example_size(&tally->shape));
	}
}
