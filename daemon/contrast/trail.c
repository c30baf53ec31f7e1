// SPDX-License-Identifier: GPL-2.0
/* Spells a history out, with the conditions that were not taken. */
#include "contrast/trail.h"
#include "normalise/perf_abi.h"

/* A "run" longer than this has a record missing. */
#define MAX_RUN_BYTES 8192

/* Older Intel CPUs give no types. A jump then passes for a condition that is always taken. */
static enum branch_type type_of(const struct trail *trail, const struct history *history,
				uint32_t step)
{
	const struct contrast_setting *setting = trail->setting;
	place_t from, to;

	if (history->type[step] != BRANCH_UNKNOWN)
		return history->type[step];
	from = setting->function_at(setting->context, history->from[step]);
	to = setting->function_at(setting->context, history->to[step]);
	if (!from || !to)
		return BRANCH_UNKNOWN;
	if (to == history->to[step])
		return BRANCH_CALL;
	return from == to ? BRANCH_COND : BRANCH_RET;
}

static int compare_known(const void *a, const void *b)
{
	return COMPARE(((const struct known_condition *)a)->place,
		       ((const struct known_condition *)b)->place);
}

static void drop_repeats(struct trail *trail)
{
	struct known_condition *known = trail->known.items;
	size_t kept = 0;

	array_sort(&trail->known, compare_known);
	for (size_t i = 0; i < trail->known.count; i++)
		if (!kept || known[i].place != known[kept - 1].place)
			known[kept++] = known[i];
	trail->known.count = kept;
}

int trail_init(struct trail *trail, const struct contrast_setting *setting,
	       const struct table *histories)
{
	trail->setting = setting;
	for (uint32_t i = 0; i < histories->used; i++) {
		const struct history_row *row = table_row(histories, i);

		for (uint32_t step = 0; step < row->history.length; step++) {
			struct known_condition known = { row->history.from[step] };

			if (type_of(trail, &row->history, step) == BRANCH_COND &&
			    array_push(&trail->known, known))
				return -ENOMEM;
		}
	}
	drop_repeats(trail);
	return 0;
}

void trail_destroy(struct trail *trail)
{
	free(trail->known.items);
}

static bool covers(const struct machine_code *code, place_t place)
{
	return code && (place - code->start) / INSTRUCTION_SIZE < code->nr_words;
}

struct instruction trail_decode(struct trail *trail, place_t place)
{
	if (!covers(trail->code, place) && place_is_mapped(place))
		trail->code = trail->setting->code_at(trail->setting->context, place);
	if (!covers(trail->code, place) || place % INSTRUCTION_SIZE)
		return (struct instruction){ .operation = OP_UNKNOWN };
	return arm64_decode(trail->code->words[(place - trail->code->start) / INSTRUCTION_SIZE]);
}

/* The trail grows backwards, from the hook. */
static void prepend(struct trail *trail, struct moment moment)
{
	if (trail->count == TRAIL_MAX_MOMENTS)
		return;
	*--trail->moments = moment;
	trail->count++;
}

static void prepend_decoded(struct trail *trail, place_t first, place_t end)
{
	for (place_t place = end; place >= first + INSTRUCTION_SIZE;) {
		struct moment moment = { .place = place -= INSTRUCTION_SIZE };

		moment.instruction = trail_decode(trail, place);
		moment.is_condition = moment.instruction.operation == OP_CONDITION;
		/* A branch that left no record has been patched out since the file was built. */
		if (moment.instruction.operation > OP_CONDITION)
			moment.instruction = (struct instruction){ .operation = OP_COMPUTE };
		prepend(trail, moment);
	}
}

static void prepend_known(struct trail *trail, place_t first, place_t end)
{
	const struct known_condition *known = trail->known.items;
	size_t next = count_up_to(known, trail->known.count, place, end - 1);

	while (next-- && known[next].place >= first)
		prepend(trail, (struct moment){ .place = known[next].place, .is_condition = true });
}

/* Adds what ran from @first up to the trail's oldest moment. */
static void prepend_run(struct trail *trail, place_t first, bool is_straight)
{
	place_t end = trail->moments->place;

	if (!is_straight || !place_is_mapped(first) || end - first > MAX_RUN_BYTES)
		trail->moments->follows_gap = true;
	else if (trail->moments->instruction.operation == OP_UNKNOWN)
		prepend_known(trail, first, end);
	else
		prepend_decoded(trail, first, end);
}

static void prepend_branch(struct trail *trail, place_t place, enum branch_type type)
{
	struct moment moment = { place, trail_decode(trail, place), .is_taken = true };
	bool calls = type == BRANCH_CALL || type == BRANCH_IND_CALL || branch_is_exception(type);

	moment.is_condition = type == BRANCH_COND && place_is_mapped(place);
	moment.depth_change = calls - (type == BRANCH_RET || type == BRANCH_ERET);
	prepend(trail, moment);
}

static void number_frames(struct trail *trail)
{
	uint16_t callers[HISTORY_MAX_STEPS], frame = 0, nr_frames = 1;
	int depth = 0;

	for (int i = 0; i < trail->count; i++) {
		struct moment *moment = &trail->moments[i];

		moment->frame = frame;
		if (moment->depth_change > 0) {
			callers[depth++] = frame;
			frame = nr_frames++;
		} else if (moment->depth_change < 0) {
			frame = depth ? callers[--depth] : nr_frames++;
		}
	}
}

/* What ran before a function was called is its caller's business, and not why it returned. */
static void start_in_last_frame(struct trail *trail)
{
	int first = trail_oldest(trail, trail->count - 1);

	if (trail_is_entry(trail, first)) {
		trail->starts_at_entry = true;
		trail->moments += first;
		trail->count -= first;
	}
}

void trail_follow(struct trail *trail, const struct history *history)
{
	trail->moments = trail->storage + TRAIL_MAX_MOMENTS;
	trail->count = 0;
	trail->starts_at_entry = false;
	prepend(trail, (struct moment){ history->hook,
					.instruction = trail_decode(trail, history->hook) });
	for (uint32_t step = 0; step < history->length; step++) {
		prepend_run(trail, history->to[step],
			    step ? history_follows_older(history, step - 1) :
				   trail->setting->is_unbroken);
		prepend_branch(trail, history->from[step], type_of(trail, history, step));
	}
	number_frames(trail);
	if (trail->setting->at_return)
		start_in_last_frame(trail);
}

int trail_previous(const struct trail *trail, int index)
{
	uint16_t frame = trail->moments[index].frame;

	if (trail_is_entry(trail, index))
		return NO_MOMENT;
	while (index-- && trail->moments[index].frame != frame)
		continue;
	return index;
}

int trail_writer(const struct trail *trail, int index, uint32_t registers)
{
	do
		index = trail_previous(trail, index);
	while (index != NO_MOMENT && !(trail->moments[index].instruction.writes & registers));
	return index;
}

int trail_oldest(const struct trail *trail, int index)
{
	int earlier;

	while ((earlier = trail_previous(trail, index)) != NO_MOMENT)
		index = earlier;
	return index;
}
