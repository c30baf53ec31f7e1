// SPDX-License-Identifier: GPL-2.0
/* Orders the conditions of one history: by the code where it is at hand, and else by their shape. */
#include "contrast/origin.h"
#include "contrast/shares.h"
#include "contrast/suspects.h"
#include "normalise/perf_abi.h"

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

static enum condition_role plain_role(const struct moment *moment)
{
	return moment->standing == STANDING_UNSEEN ? ROLE_LEADS_THERE : ROLE_DIFFERS;
}

static bool is_errno(int32_t number)
{
	return number < 0 && number >= -MAX_ERRNO;
}

/*
 * A condition that tests a callee's errno only renames it, and ranks below the callee's own. One
 * that tests any other answer, such as false or NULL, is where that became an error.
 */
static void add_origins(struct suspects *suspects, struct trail *trail, enum condition_role role)
{
	struct value *value = &suspects->value;
	int origin = origin_of(trail, value);
	int user = origin == NO_MOMENT ? value->selection : origin;
	int source = user == NO_MOMENT ? NO_MOMENT : value_source(trail, user);
	bool has_answer = source != NO_MOMENT && value_find_result(value, trail, source);
	bool renames = has_answer && (is_errno(value->number) || origin == NO_MOMENT);

	if (renames)
		add_origins(suspects, trail, role);
	if (origin != NO_MOMENT)
		add(suspects, &trail->moments[origin],
		    renames && suspects->count && role == ROLE_ORIGIN ? ROLE_PASSES_ON : role);
	if (has_answer && !renames)
		add_origins(suspects, trail, ROLE_LEADS_THERE);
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
static void add_chain(struct suspects *suspects, const struct trail *trail, int index)
{
	int found = newest_suspect(trail, index), cause;
	size_t count = suspects->count;

	if (found == NO_MOMENT)
		return;
	cause = earlier_cause(trail, found);
	if (cause != NO_MOMENT)
		add_chain(suspects, trail, cause);
	add(suspects, &trail->moments[found],
	    suspects->count > count ? ROLE_PASSES_ON : plain_role(&trail->moments[found]));
}

static int oldest_difference(const struct trail *trail)
{
	for (int i = 0; i < trail->count; i++)
		if (trail->moments[i].is_condition &&
		    trail->moments[i].standing == STANDING_DIFFERS)
			return i;
	return NO_MOMENT;
}

/* The function that holds a tracepoint is as a rule told the outcome, and does not decide it. */
static int last_free_moment(const struct trail *trail)
{
	int last = trail->count - 1, first = last, earlier;

	if (trail->setting->at_return)
		return last;
	while ((earlier = trail_previous(trail, first)) != NO_MOMENT)
		first = earlier;
	return first && trail->moments[first - 1].depth_change > 0 ? first - 1 : last;
}

static void add_the_rest(struct suspects *suspects, const struct trail *trail)
{
	int first = suspects->count ? suspects->all[0].moment - trail->moments : trail->count - 1;
	bool has_origin = suspects->count && suspects->all[0].role == ROLE_ORIGIN;

	for (int i = first; i < trail->count; i++) {
		const struct moment *moment = &trail->moments[i];

		if (moment->is_condition && moment->standing == STANDING_DIFFERS)
			add(suspects, moment,
			    has_origin || value_source(trail, i) != NO_MOMENT ? ROLE_PASSES_ON :
										ROLE_DIFFERS);
	}
	for (int i = first; i >= 0; i--)
		if (is_suspect(&trail->moments[i]))
			add(suspects, &trail->moments[i], plain_role(&trail->moments[i]));
}

void suspects_list(struct suspects *suspects, struct trail *trail, const int32_t *number)
{
	int start = oldest_difference(trail);

	suspects->count = 0;
	if (number && value_find(&suspects->value, trail, *number, trail->setting->by_result)) {
		start = suspects->value.birth;
		add_origins(suspects, trail, ROLE_ORIGIN);
	}
	if (!suspects->count)
		add_chain(suspects, trail, start == NO_MOMENT ? last_free_moment(trail) : start);
	add_the_rest(suspects, trail);
}
