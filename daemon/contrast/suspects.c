// SPDX-License-Identifier: GPL-2.0
/* Orders the conditions of one history: by the code where that is at hand, and else by shape. */
#include "contrast/origin.h"
#include "contrast/shares.h"
#include "contrast/suspects.h"

static bool is_suspect(const struct moment *moment)
{
	return moment->is_condition && moment->standing != STANDING_CLEARED;
}

static void add(struct suspects *suspects, const struct moment *moment, enum condition_role role)
{
	for (size_t i = 0; i < suspects->count; i++)
		if (suspects->all[i].moment->place == moment->place &&
		    suspects->all[i].moment->is_taken == moment->is_taken)
			return;
	if (suspects->count < CONTRAST_MAX_ROWS)
		suspects->all[suspects->count++] = (struct suspect){ moment, role };
}

static void add_plain(struct suspects *suspects, const struct moment *moment)
{
	add(suspects, moment,
	    moment->standing == STANDING_DIFFERS ? ROLE_DIFFERS : ROLE_LEADS_THERE);
}

/* Whether the moment @index uses a constant that a callee returned, which is then the value. */
static bool finds_answer(struct suspects *suspects, const struct trail *trail, int index)
{
	int source = index == NO_MOMENT ? NO_MOMENT : value_source(trail, index);

	return source != NO_MOMENT && value_find_result(&suspects->value, trail, source);
}

/*
 * A condition that tests a callee's errno only renames it, and ranks below the callee's own. One
 * that tests any other answer, such as false or NULL, is where that became an error. Next comes
 * the one before, since the origin may be nested in the condition that a reader would blame.
 */
static void add_origins(struct suspects *suspects, struct trail *trail, bool is_first)
{
	struct value *value = &suspects->value;
	int origin = origin_of(trail, value, value->end);
	int outer = origin == NO_MOMENT ? NO_MOMENT :
					  origin_of(trail, value, trail_previous(trail, origin));
	bool is_sure = is_first && !value->is_older;
	bool has_answer =
		finds_answer(suspects, trail, origin == NO_MOMENT ? value->selection : origin);
	bool renames = has_answer && (is_errno(value->number) || origin == NO_MOMENT);

	if (renames)
		add_origins(suspects, trail, is_first);
	if (origin == NO_MOMENT)
		return;
	if (is_sure)
		add(suspects, &trail->moments[origin],
		    suspects->count ? ROLE_PASSES_ON : ROLE_ORIGIN);
	add_plain(suspects, &trail->moments[origin]);
	if (has_answer && !renames)
		add_origins(suspects, trail, false);
	else if (outer != NO_MOMENT)
		add_plain(suspects, &trail->moments[outer]);
}

static int previous_condition(const struct trail *trail, int index)
{
	do
		index = trail_previous(trail, index);
	while (index != NO_MOMENT && !trail->moments[index].is_condition);
	return index;
}

/* The newest suspect at or before @index, in its function if it has one, else in any. */
static int newest_suspect(const struct trail *trail, int index)
{
	for (int i = index; i != NO_MOMENT; i = trail_previous(trail, i))
		if (is_suspect(&trail->moments[i]))
			return i;
	while (index != NO_MOMENT && !is_suspect(&trail->moments[index]))
		index--;
	return index;
}

/* Where an earlier cause is to be looked for, if the condition at @index only reacts to one. */
static int earlier_cause(const struct trail *trail, int index)
{
	int source = value_source(trail, index), before = previous_condition(trail, index);

	if (source != NO_MOMENT)
		return source;
	/* The others get here too, but not this way: the groups had parted already. */
	if (trail->moments[index].standing != STANDING_UNSEEN && before != NO_MOMENT &&
	    trail->moments[before].standing == STANDING_UNSEEN)
		return before;
	return NO_MOMENT;
}

/* Follows an outcome back from the moment @index, through the callers that only passed it up. */
static void add_chain(struct suspects *suspects, const struct trail *trail, int index, bool is_code)
{
	int found = newest_suspect(trail, index), cause;
	size_t count = suspects->count;

	if (found == NO_MOMENT)
		return;
	if (is_code && finds_answer(suspects, trail, found) && !is_errno(suspects->value.number))
		add_plain(suspects, &trail->moments[found]);
	cause = earlier_cause(trail, found);
	if (cause != NO_MOMENT)
		add_chain(suspects, trail, cause, is_code);
	if (suspects->count > count)
		add(suspects, &trail->moments[found], ROLE_PASSES_ON);
	add_plain(suspects, &trail->moments[found]);
}

/* A helper may well go another way when it is called from code that no other group runs. */
static bool has_own_caller(const struct trail *trail, int index)
{
	int entry = trail_oldest(trail, index);
	int before = entry && trail_is_entry(trail, entry) ? previous_condition(trail, entry - 1) :
							     NO_MOMENT;

	return before != NO_MOMENT && trail->moments[before].standing == STANDING_UNSEEN;
}

/* Where to start looking back from, with no value to follow. */
static int parting_of_ways(const struct trail *trail)
{
	int last = trail->count - 1, entry = trail_oldest(trail, last);

	for (int i = 0; i < trail->count; i++)
		if (trail->moments[i].is_condition &&
		    trail->moments[i].standing == STANDING_DIFFERS && !has_own_caller(trail, i))
			return i;
	/* The function that holds a tracepoint is as a rule told the outcome. */
	return entry && trail_is_entry(trail, entry) ? entry - 1 : last;
}

static void add_the_rest(struct suspects *suspects, const struct trail *trail)
{
	int first = suspects->count ? suspects->all[0].moment - trail->moments : trail->count - 1;
	bool has_origin = suspects->count && suspects->all[0].role == ROLE_ORIGIN;

	for (int i = suspects->count ? first : 0; i < trail->count; i++) {
		const struct moment *moment = &trail->moments[i];

		if (moment->is_condition && moment->standing == STANDING_DIFFERS)
			add(suspects, moment,
			    has_origin || value_source(trail, i) != NO_MOMENT ? ROLE_PASSES_ON :
										ROLE_DIFFERS);
	}
	for (int i = first; i != NO_MOMENT; i = trail_previous(trail, i))
		if (is_suspect(&trail->moments[i]))
			add_plain(suspects, &trail->moments[i]);
	for (int i = first; i >= 0; i--)
		if (is_suspect(&trail->moments[i]))
			add_plain(suspects, &trail->moments[i]);
}

/* Nearest to the unseen cause are the function that holds the value, and then its callers. */
static void add_aftermath(struct suspects *suspects, const struct trail *trail, int oldest)
{
	for (int i = oldest, depth = 0; i < trail->count; i++) {
		if (!depth && is_suspect(&trail->moments[i]))
			add(suspects, &trail->moments[i], ROLE_AFTERMATH);
		depth = MAX(depth + trail->moments[i].depth_change, 0);
	}
	for (int i = 0; i < trail->count && !suspects->count; i++)
		if (is_suspect(&trail->moments[i]))
			add(suspects, &trail->moments[i], ROLE_AFTERMATH);
}

void suspects_list(struct suspects *suspects, struct trail *trail, const int32_t *number)
{
	struct value *value = &suspects->value;
	int start = parting_of_ways(trail);

	suspects->count = 0;
	if (number && value_find(value, trail, *number, trail->setting->by_result)) {
		int oldest = trail_oldest(trail, value->birth);
		bool is_cut = value->selection == NO_MOMENT && !trail_is_entry(trail, oldest);

		start = value->birth;
		add_origins(suspects, trail, true);
		if (!suspects->count && is_cut) {
			add_aftermath(suspects, trail, oldest);
			return;
		}
	}
	if (!suspects->count)
		add_chain(suspects, trail, start, number);
	add_the_rest(suspects, trail);
}
