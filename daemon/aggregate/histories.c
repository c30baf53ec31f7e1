// SPDX-License-Identifier: GPL-2.0
/* A fair sample of each group's whole snapshots. */
#define XXH_INLINE_ALL

#include <xxhash.h>

#include "aggregate/histories.h"
#include "perf/branches.h"

/* A table's rows by group, and in each group rarest first. */
struct ranking {
	uint32_t nr_groups;
	uint16_t starts[HISTORIES_MAX + 1];
	struct history_row *rows[HISTORIES_MAX];
};

size_t histories_max_memory(void)
{
	return table_memory(sizeof(struct history_row), HISTORIES_MAX);
}

int histories_init(struct table *table, size_t memory)
{
	return table_init(table, sizeof(struct history_row), sizeof(struct history),
			  MIN(memory, histories_max_memory()));
}

static int compare_groups(const struct history_row *left, const struct history_row *right)
{
	return memcmp(&left->history.group, &right->history.group, sizeof(struct group));
}

static int compare_rows(const void *a, const void *b)
{
	const struct history_row *left = *(void *const *)a, *right = *(void *const *)b;
	int order = compare_groups(left, right);

	if (!order && left->row.count != right->row.count)
		order = left->row.count < right->row.count ? -1 : 1;
	return order ?: left < right ? -1 : 1;
}

static void rank_rows(const struct table *table, struct ranking *ranking)
{
	for (uint32_t i = 0; i < table->used; i++)
		ranking->rows[i] = table_row(table, i);
	qsort(ranking->rows, table->used, sizeof(void *), compare_rows);
	ranking->nr_groups = 0;
	for (uint32_t i = 0; i < table->used; i++)
		if (!i || compare_groups(ranking->rows[i - 1], ranking->rows[i]))
			ranking->starts[ranking->nr_groups++] = i;
	ranking->starts[ranking->nr_groups] = table->used;
}

static uint32_t group_size(const struct ranking *ranking, uint32_t group)
{
	return ranking->starts[group + 1] - ranking->starts[group];
}

/* The most rows that each group may keep for all to fit in @room, which is less than they take. */
static uint32_t fair_share(const struct ranking *ranking, uint32_t room)
{
	uint32_t share = 0, needed = 0;

	for (; needed <= room; share++)
		for (uint32_t group = 0; group < ranking->nr_groups; group++)
			needed += group_size(ranking, group) > share;
	return share - 1;
}

static void pair_off(struct history_row *first, struct history_row *second)
{
	uint64_t sum = first->row.count + second->row.count;
	/* A hash and no random number, so that one input always gives one report. */
	uint64_t draw = XXH3_64bits_withSeed(&first->history, sizeof(first->history), sum);
	bool first_stays = draw % sum < first->row.count;

	first->row.count = first_stays ? sum : 0;
	second->row.count = first_stays ? 0 : sum;
}

/* Frees nothing if there are nearly as many groups as rows; the table then drops the rarest. */
static void make_room(struct table *table)
{
	struct ranking ranking;
	uint32_t share;

	rank_rows(table, &ranking);
	share = fair_share(&ranking, table->used * 3 / 4);
	for (uint32_t group = 0; share && group < ranking.nr_groups; group++) {
		struct history_row **rows = &ranking.rows[ranking.starts[group]];
		size_t size = group_size(&ranking, group);

		for (size_t pair = 0; pair < size / 2 && size - pair > share; pair++)
			pair_off(rows[2 * pair], rows[2 * pair + 1]);
	}
	table_remove_emptied(table);
}

static void count_history(struct table *table, const struct history *history, uint64_t count,
			  uint64_t seen)
{
	struct history_row *row;

	if (table->used == table->capacity && !table_find(table, history))
		make_room(table);
	row = table_count(table, history, count);
	row->seen += seen;
}

static bool enters_from_hiding(const struct branch *branch)
{
	return branch_is_exception(branch->type) && branch->from == PLACE_HIDDEN;
}

/* Whether the code ran straight from @older to @newer, apart from the interrupts between them. */
static bool runs_straight(const struct branch *newer, const struct branch *older)
{
	return newer->follows_older && older[-1].follows_older;
}

void histories_add(struct table *table, const struct snapshot *snapshot, const struct group *group)
{
	struct history history = { .group = *group, .hook = snapshot->hook };
	const struct branch *newer = NULL;

	for (uint32_t i = 0; i < snapshot->nr_branches && history.length < HISTORY_MAX_STEPS; i++) {
		const struct branch *branch = &snapshot->branches[i];

		if (branch->is_aside)
			continue;
		if (newer && runs_straight(newer, branch))
			history.follows_older |= 1ULL << (history.length - 1);
		history.from[history.length] = branch->from;
		history.to[history.length] = branch->to;
		history.type[history.length++] = branch->type;
		if (enters_from_hiding(branch))
			break;
		newer = branch;
	}
	if (history.length)
		count_history(table, &history, 1, 1);
}

void histories_merge(struct table *table, const struct table *window)
{
	table->dropped += window->dropped;
	for (uint32_t i = 0; i < window->used; i++) {
		const struct history_row *part = table_row(window, i);

		count_history(table, &part->history, part->row.count, part->seen);
	}
}
