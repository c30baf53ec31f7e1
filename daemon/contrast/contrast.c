// SPDX-License-Identifier: GPL-2.0
/* Lets each of a group's histories vote for the conditions that decided it. */
#include "contrast/internal.h"

/*
 * Steep, so that a cause of one hit in fifty still ranks above the runners-up of the commonest,
 * and a guess from a history that was cut short ranks below both.
 */
#define ORIGIN_POINTS 1000
#define GUESS_POINTS  100

struct contrast {
	const struct history *histories;
	size_t count;
	struct shares shares;
	struct execution execution;
	struct candidates candidates;
};

struct contrast *contrast_new(const struct history *histories, size_t count,
			      const struct contrast_setting *setting)
{
	struct contrast *contrast __cleanup(contrast_free) = calloc(1, sizeof(*contrast));

	if (!contrast || shares_init(&contrast->shares, count) ||
	    execution_init(&contrast->execution, setting, histories, count) ||
	    value_init(&contrast->candidates.value, &contrast->execution))
		return NULL;
	contrast->histories = histories;
	contrast->count = count;
	for (size_t i = 0; i < count; i++) {
		execution_follow(&contrast->execution, &histories[i]);
		shares_count(&contrast->shares.all, &contrast->execution, &histories[i]);
	}
	return take_ptr(contrast);
}

void contrast_free(struct contrast *contrast)
{
	if (!contrast)
		return;
	value_destroy(&contrast->candidates.value);
	shares_destroy(&contrast->shares);
	execution_destroy(&contrast->execution);
	free(contrast);
}

/* Spells out the next history of @group, from number *@next on. Returns it, or NULL. */
static const struct history *follow_next(struct contrast *contrast, const struct group *group,
					 uint32_t *next)
{
	while (*next < contrast->count) {
		const struct history *history = &contrast->histories[(*next)++];

		if (!memcmp(&history->group, group, sizeof(*group))) {
			execution_follow(&contrast->execution, history);
			return history;
		}
	}
	return NULL;
}

static void count_group(struct contrast *contrast, const struct group *group)
{
	struct shares *shares = &contrast->shares;
	const struct history *history;

	table_clear(&shares->group);
	shares->group_weight = 0;
	for (uint32_t next = 0; (history = follow_next(contrast, group, &next));) {
		shares_count(&shares->group, &contrast->execution, history);
		shares->group_weight += history->count;
	}
}

static double points_for(const struct candidate *candidate, size_t position)
{
	if (position || candidate->role == ROLE_AFTERMATH)
		return CONTRAST_MAX_ROWS - position;
	return candidate->role == ROLE_ORIGIN ? ORIGIN_POINTS : GUESS_POINTS;
}

static void vote(struct contrast *contrast, uint64_t weight)
{
	for (size_t i = 0; i < contrast->candidates.count; i++) {
		const struct candidate *candidate = &contrast->candidates.all[i];
		struct condition_row *row =
			table_find(&contrast->shares.group, &candidate->moment->place);
		double points = points_for(candidate, i) * weight;
		bool way = candidate->moment->is_taken;

		row->points[way] += points;
		if (weight > row->role_weight[way]) {
			row->role_weight[way] = weight;
			row->role[way] = candidate->role;
		}
	}
}

/* Takes the way of a condition with the most points out of the running. */
static bool take_best(const struct shares *shares, struct ranked_condition *ranked)
{
	struct condition_row *best = NULL;
	bool best_way = false;

	for (uint32_t i = 0; i < 2 * shares->group.used; i++) {
		struct condition_row *row = table_row(&shares->group, i / 2);

		if (row->points[i % 2] > (best ? best->points[best_way] : 0)) {
			best = row;
			best_way = i % 2;
		}
	}
	if (!best)
		return false;
	best->points[best_way] = 0;
	*ranked = (struct ranked_condition){ best->place, shares_evidence(shares, best, best_way) };
	return true;
}

size_t contrast_rank(struct contrast *contrast, const struct group *group, bool is_code,
		     struct ranked_condition ranked[CONTRAST_MAX_ROWS])
{
	int32_t number = group->word[0];
	const struct history *history;
	size_t count = 0;

	count_group(contrast, group);
	for (uint32_t next = 0; (history = follow_next(contrast, group, &next));) {
		shares_mark_standings(&contrast->shares, &contrast->execution);
		candidates_list(&contrast->candidates, &contrast->execution,
				is_code ? &number : NULL);
		vote(contrast, history->count);
	}
	while (count < CONTRAST_MAX_ROWS && take_best(&contrast->shares, &ranked[count]))
		count++;
	return count;
}
