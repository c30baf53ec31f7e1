// SPDX-License-Identifier: GPL-2.0
/* Spells a history out, with the conditions that were not taken. */
#include "contrast/internal.h"
#include "perf/branches.h"

/* A "run" longer than this has a record missing. */
#define MAX_RUN_BYTES 8192

/* Older Intel CPUs give no types. A jump then passes for a condition that is always taken. */
static enum branch_type type_of(const struct execution *execution, const struct history *history,
				uint32_t step)
{
	const struct contrast_setting *setting = execution->setting;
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

static void drop_repeats(struct execution *execution)
{
	struct known_condition *known = execution->known.items;
	size_t kept = 0;

	array_sort(&execution->known, compare_known);
	for (size_t i = 0; i < execution->known.count; i++)
		if (!kept || known[i].place != known[kept - 1].place)
			known[kept++] = known[i];
	execution->known.count = kept;
}

int execution_init(struct execution *execution, const struct contrast_setting *setting,
		   const struct table *histories)
{
	execution->setting = setting;
	for (uint32_t i = 0; i < histories->used; i++) {
		const struct history_row *row = table_row(histories, i);

		for (uint32_t step = 0; step < row->history.length; step++) {
			struct known_condition known = { row->history.from[step] };

			if (type_of(execution, &row->history, step) == BRANCH_COND &&
			    array_push(&execution->known, known))
				return -ENOMEM;
		}
	}
	drop_repeats(execution);
	return 0;
}

void execution_destroy(struct execution *execution)
{
	free(execution->known.items);
}

static bool covers(const struct machine_code *code, place_t place)
{
	return code && (place - code->start) / INSTRUCTION_SIZE < code->nr_words;
}

struct instruction execution_decode(struct execution *execution, place_t place)
{
	if (!covers(execution->code, place) && place_is_mapped(place))
		execution->code = execution->setting->code_at(execution->setting->context, place);
	if (!covers(execution->code, place) || place % INSTRUCTION_SIZE)
		return (struct instruction){ .operation = OP_UNKNOWN };
	return arm64_decode(
		execution->code->words[(place - execution->code->start) / INSTRUCTION_SIZE]);
}

/* The execution grows backwards, from the hook. */
static void prepend(struct execution *execution, struct moment moment)
{
	if (execution->count == EXECUTION_MAX_MOMENTS)
		return;
	*--execution->moments = moment;
	execution->count++;
}

static void prepend_decoded(struct execution *execution, place_t first, place_t end)
{
	for (place_t place = end; place >= first + INSTRUCTION_SIZE;) {
		struct moment moment = { .place = place -= INSTRUCTION_SIZE };

		moment.instruction = execution_decode(execution, place);
		moment.is_condition = moment.instruction.operation == OP_CONDITION;
		/* A branch that left no record has been patched out since the file was built. */
		if (moment.instruction.operation > OP_CONDITION)
			moment.instruction = (struct instruction){ .operation = OP_COMPUTE };
		prepend(execution, moment);
	}
}

static void prepend_known(struct execution *execution, place_t first, place_t end)
{
	const struct known_condition *known = execution->known.items;
	size_t next = count_up_to(known, execution->known.count, place, end - 1);

	while (next-- && known[next].place >= first)
		prepend(execution,
			(struct moment){ .place = known[next].place, .is_condition = true });
}

/* Adds what ran from @first up to the execution's oldest moment. */
static void prepend_run(struct execution *execution, place_t first, bool is_straight)
{
	place_t end = execution->moments->place;

	if (!is_straight || !place_is_mapped(first) || end - first > MAX_RUN_BYTES)
		execution->moments->follows_gap = true;
	else if (execution->moments->instruction.operation == OP_UNKNOWN)
		prepend_known(execution, first, end);
	else
		prepend_decoded(execution, first, end);
}

static void prepend_branch(struct execution *execution, place_t place, enum branch_type type)
{
	struct moment moment = { place, execution_decode(execution, place), .is_taken = true };
	bool calls = type == BRANCH_CALL || type == BRANCH_IND_CALL || branch_is_exception(type);

	moment.is_condition = type == BRANCH_COND && place_is_mapped(place);
	moment.depth_change = calls - (type == BRANCH_RET || type == BRANCH_ERET);
	prepend(execution, moment);
}

static void number_frames(struct execution *execution)
{
	uint16_t callers[HISTORY_MAX_STEPS], frame = 0, nr_frames = 1;
	int depth = 0;

	for (int i = 0; i < execution->count; i++) {
		struct moment *moment = &execution->moments[i];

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
static void start_in_last_frame(struct execution *execution)
{
	int first = execution_oldest(execution, execution->count - 1);

	if (execution_is_entry(execution, first)) {
		execution->starts_at_entry = true;
		execution->moments += first;
		execution->count -= first;
	}
}

void execution_follow(struct execution *execution, const struct history *history)
{
	execution->moments = execution->storage + EXECUTION_MAX_MOMENTS;
	execution->count = 0;
	execution->starts_at_entry = false;
	prepend(execution, (struct moment){ history->hook, .instruction = execution_decode(
								   execution, history->hook) });
	for (uint32_t step = 0; step < history->length; step++) {
		prepend_run(execution, history->to[step],
			    step ? history_follows_older(history, step - 1) :
				   execution->setting->is_unbroken);
		prepend_branch(execution, history->from[step], type_of(execution, history, step));
	}
	number_frames(execution);
	if (execution->setting->at_return)
		start_in_last_frame(execution);
}

int execution_previous(const struct execution *execution, int index)
{
	uint16_t frame = execution->moments[index].frame;

	if (execution_is_entry(execution, index))
		return NO_MOMENT;
	while (index-- && execution->moments[index].frame != frame)
		continue;
	return index;
}

int execution_writer(const struct execution *execution, int index, uint32_t registers)
{
	do
		index = execution_previous(execution, index);
	while (index != NO_MOMENT && !(execution->moments[index].instruction.writes & registers));
	return index;
}

int execution_oldest(const struct execution *execution, int index)
{
	int earlier;

	while ((earlier = execution_previous(execution, index)) != NO_MOMENT)
		index = earlier;
	return index;
}
