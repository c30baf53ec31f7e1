// SPDX-License-Identifier: GPL-2.0
/* Lets each of a group's histories vote for the conditions that decided it. */
#include "contrast/shares.h"
#include "contrast/suspects.h"

/*
 * Steep, so that a cause of one hit in fifty still ranks above the runners-up of the commonest,
 * and a guess from a history that was cut short ranks below both.
 */
#define ORIGIN_POINTS 1000
#define GUESS_POINTS  100

struct contrast {
	const struct table *histories;
	struct shares shares;
	struct trail trail;
	struct suspects suspects;
};

struct contrast *contrast_new(const struct table *histories, const struct contrast_setting *setting)
{
	struct contrast *contrast __cleanup(contrast_free) = calloc(1, sizeof(*contrast));

	if (!contrast || shares_init(&contrast->shares, histories->used) ||
	    trail_init(&contrast->trail, setting, histories))
		return NULL;
	contrast->histories = histories;
	for (uint32_t i = 0; i < histories->used; i++) {
		const struct history_row *row = table_row(histories, i);

		trail_follow(&contrast->trail, &row->history);
		shares_count(&contrast->shares.all, &contrast->trail, row);
	}
	return take_ptr(contrast);
}

void contrast_free(struct contrast *contrast)
{
	if (!contrast)
		return;
	shares_destroy(&contrast->shares);
	trail_destroy(&contrast->trail);
	free(contrast);
}

/* Puts the next history of @group, from row *@next on, on the trail. Returns it, or NULL. */
static const struct history_row *follow_next(struct contrast *contrast, const struct group *group,
					     uint32_t *next)
{
	while (*next < contrast->histories->used) {
		const struct history_row *row = table_row(contrast->histories, (*next)++);

		if (!memcmp(&row->history.group, group, sizeof(*group))) {
			trail_follow(&contrast->trail, &row->history);
			return row;
		}
	}
	return NULL;
}

static void count_group(struct contrast *contrast, const struct group *group)
{
	struct shares *shares = &contrast->shares;
	const struct history_row *row;

	table_clear(&shares->group);
	shares->group_weight = 0;
	for (uint32_t next = 0; (row = follow_next(contrast, group, &next));) {
		shares_count(&shares->group, &contrast->trail, row);
		shares->group_weight += row->row.count;
	}
}

static double points_for(const struct suspect *suspect, size_t position)
{
	if (position || suspect->role == ROLE_AFTERMATH)
		return CONTRAST_MAX_ROWS - position;
	return suspect->role == ROLE_ORIGIN ? ORIGIN_POINTS : GUESS_POINTS;
}

static void vote(struct contrast *contrast, uint64_t weight)
{
	for (size_t i = 0; i < contrast->suspects.count; i++) {
		const struct suspect *suspect = &contrast->suspects.all[i];
		struct condition_row *row =
			table_find(&contrast->shares.group, &suspect->moment->place);
		double points = points_for(suspect, i) * weight;
		bool way = suspect->moment->is_taken;

		row->points[way] += points;
		if (weight > row->role_weight[way]) {
			row->role_weight[way] = weight;
			row->role[way] = suspect->role;
		}
	}
}

/* Takes the way of a condition with the most points out of the running. */
static bool take_best(const struct shares *shares, struct verdict *verdict)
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
	*verdict = (struct verdict){ best->place, shares_evidence(shares, best, best_way) };
	return true;
}

size_t contrast_rank(struct contrast *contrast, const struct group *group, bool is_code,
		     struct verdict verdicts[CONTRAST_MAX_ROWS])
{
	int32_t number = group->word[0];
	const struct history_row *row;
	size_t count = 0;

	count_group(contrast, group);
	for (uint32_t next = 0; (row = follow_next(contrast, group, &next));) {
		shares_mark_standings(&contrast->shares, &contrast->trail);
		suspects_list(&contrast->suspects, &contrast->trail, is_code ? &number : NULL);
		vote(contrast, row->row.count);
	}
	while (count < CONTRAST_MAX_ROWS && take_best(&contrast->shares, &verdicts[count]))
		count++;
	return count;
}
