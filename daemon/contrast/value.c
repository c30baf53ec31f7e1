// SPDX-License-Identifier: GPL-2.0
/* Follows a constant through registers, calls and returns, and one place in memory. */
#include "contrast/value.h"

/* How sure it is that a constant is the one that the hook saw, and not just an equal one. */
enum arrival {
	ARRIVAL_NONE,
	ARRIVAL_STORED, /* it went to memory, where it was lost from sight */
	ARRIVAL_HELD,
	ARRIVAL_USED,
};

struct journey {
	struct holders holders;
	struct holders callers[HISTORY_MAX_STEPS];
	int depth;
	bool was_stored;
	bool was_used; /* in the hook's own function */
};

/* A function saves and restores its caller's registers without caring what they hold. */
static bool is_spill(const struct instruction *store)
{
	return store->operation == OP_STORE && store->base == REG_NUMBER_SP && store->size == 8 &&
	       !(store->reads & ~(REGS_CALLEE_SAVED | REG(30)));
}

static bool is_at(const struct holders *holders, const struct instruction *access, int item)
{
	return holders->in_memory && holders->base == access->base &&
	       holders->offset == access->value + item * access->size &&
	       (!item || REG(access->data[item]));
}

static void step_store(struct holders *holders, const struct instruction *store)
{
	for (int item = 0; item < 2; item++) {
		if (REG(store->data[item]) & holders->registers) {
			holders->in_memory = true;
			holders->base = store->base;
			holders->offset = store->value + item * store->size;
		} else if (is_at(holders, store, item)) {
			holders->in_memory = false;
		}
	}
}

static uint32_t newly_holding(const struct holders *holders, const struct instruction *instruction)
{
	switch (instruction->operation) {
	case OP_COPY:
	case OP_SELECT:
		return instruction->reads & holders->registers ? instruction->writes : 0;
	case OP_LOAD:
		return (is_at(holders, instruction, 0) ? REG(instruction->data[0]) : 0) |
		       (is_at(holders, instruction, 1) ? REG(instruction->data[1]) : 0);
	default:
		return 0;
	}
}

void holders_step(struct holders *holders, const struct instruction *instruction)
{
	uint32_t gained = newly_holding(holders, instruction), writes = instruction->writes;
	bool is_derived = instruction->reads & (holders->registers | holders->derived);

	if (instruction->operation == OP_UNKNOWN)
		*holders = (struct holders){};
	if (instruction->operation == OP_STORE)
		step_store(holders, instruction);
	holders->registers = (holders->registers & ~writes) | gained;
	holders->derived = (holders->derived & ~writes) | (is_derived ? writes : 0);
}

void holders_skip_call(struct holders *holders)
{
	holders->registers &= REGS_CALLEE_SAVED;
	holders->derived &= REGS_CALLEE_SAVED;
}

static void step_return(struct journey *journey)
{
	struct holders *holders = &journey->holders, caller = {};
	uint32_t from_callee = REG_RESULT;

	/* A compiler that sees both functions may leave a value in any register across the call. */
	if (journey->depth) {
		caller = journey->callers[--journey->depth];
		from_callee |= caller.registers & ~REGS_CALLEE_SAVED;
	}
	holders_skip_call(&caller);
	caller.registers |= holders->registers & from_callee;
	caller.derived |= holders->derived & REG_RESULT;
	*holders = caller;
}

static void step(struct journey *journey, const struct moment *moment)
{
	if (!journey->depth || !is_spill(&moment->instruction))
		holders_step(&journey->holders, &moment->instruction);
	journey->was_stored |= journey->holders.in_memory;
	if (moment->depth_change > 0) {
		/* The callee may well write to what is not on the caller's stack. */
		journey->holders.in_memory &= journey->holders.base >= REG_NUMBER_FP;
		journey->callers[journey->depth++] = journey->holders;
		journey->holders.in_memory = false;
	} else if (moment->depth_change < 0) {
		step_return(journey);
	}
}

static void observe(struct value *value, struct journey *journey, const struct trail *trail,
		    int index)
{
	const struct moment *moment = &trail->moments[index];
	const struct holders *holders = &journey->holders;

	value->before[index] = *holders;
	if (!(moment->instruction.reads & holders->registers))
		return;
	if (moment->instruction.operation == OP_SELECT && !(holders->derived & REG_FLAGS))
		value->selection = index;
	journey->was_used |= moment->instruction.operation != OP_STORE &&
			     moment->frame == trail->moments[value->end].frame;
}

static void travel(struct value *value, const struct trail *trail, struct journey *journey,
		   int first)
{
	journey->depth = journey->was_stored = journey->was_used = 0;
	value->selection = NO_MOMENT;
	for (int i = first; i <= value->end; i++) {
		observe(value, journey, trail, i);
		if (i < value->end)
			step(journey, &trail->moments[i]);
	}
}

static enum arrival follow(struct value *value, const struct trail *trail, int birth,
			   bool is_result)
{
	struct journey journey;

	journey.holders = (struct holders){ .registers = trail->moments[birth].instruction.writes };
	value->birth = birth;
	value->is_older = false;
	travel(value, trail, &journey, birth + 1);
	if (journey.holders.registers & (is_result ? REG_RESULT : ~0U))
		return is_result || journey.was_used ? ARRIVAL_USED : ARRIVAL_HELD;
	return journey.was_stored ? ARRIVAL_STORED : ARRIVAL_NONE;
}

/* A number of more than 16 bits takes two instructions, of which this is the second. */
static bool completes(const struct trail *trail, int index, int32_t *number)
{
	const struct instruction *insert = &trail->moments[index].instruction;
	int writer = trail_writer(trail, index, insert->writes);

	if (writer == NO_MOMENT)
		return false;
	*number = insert->value | (trail->moments[writer].instruction.value & 0xffff);
	return trail->moments[writer].instruction.operation == OP_CONSTANT;
}

static bool loads_constant(const struct trail *trail, int index, int32_t *number)
{
	const struct instruction *instruction = &trail->moments[index].instruction;

	*number = instruction->value;
	if (instruction->operation == OP_INSERT)
		return completes(trail, index, number);
	return instruction->operation == OP_CONSTANT && instruction->writes;
}

/* Takes the newest of the surest. A NULL @wanted is any number. */
static enum arrival search(struct value *value, const struct trail *trail, const int32_t *wanted,
			   bool is_result)
{
	enum arrival best = ARRIVAL_NONE;
	int birth = NO_MOMENT;

	for (int i = value->end - 1; i >= 0 && best != ARRIVAL_USED; i--) {
		enum arrival arrival;
		int32_t number;

		if (!loads_constant(trail, i, &number) || (wanted && number != *wanted))
			continue;
		arrival = follow(value, trail, i, is_result);
		if (arrival > best) {
			best = arrival;
			birth = i;
			value->number = number;
		}
	}
	return best && birth != value->birth ? follow(value, trail, birth, is_result) : best;
}

/* Takes @holders from after the instruction to before it. Returns false if it made the value. */
static bool step_back(struct holders *holders, const struct instruction *instruction)
{
	int item = !(REG(instruction->data[0]) & holders->registers);

	if (instruction->operation == OP_STORE &&
	    (is_at(holders, instruction, 0) || is_at(holders, instruction, 1)))
		*holders = (struct holders){
			.registers = REG(instruction->data[!is_at(holders, instruction, 0)])
		};
	else if (!(instruction->writes & holders->registers))
		return instruction->operation != OP_UNKNOWN;
	else if (instruction->operation == OP_COPY)
		holders->registers = instruction->reads;
	else if (instruction->operation == OP_LOAD && instruction->base >= REG_NUMBER_FP)
		*holders =
			(struct holders){ .in_memory = true,
					  .base = instruction->base,
					  .offset = instruction->value + item * instruction->size };
	else
		return false;
	return true;
}

/* Follows the result back to a function that held it already when the history begins. */
static bool find_older(struct value *value, const struct trail *trail)
{
	struct journey journey;
	int index = value->end;

	journey.holders = (struct holders){ .registers = REG_RESULT };
	for (;;) {
		bool is_returned = trail_follows_return(trail, index) &&
				   journey.holders.registers & REG_RESULT;
		int earlier = is_returned ? index - 1 : trail_previous(trail, index);

		if (earlier == NO_MOMENT)
			break;
		if (!step_back(&journey.holders, &trail->moments[earlier].instruction))
			return false;
		index = earlier;
	}
	if (trail_is_entry(trail, index))
		return false;
	value->birth = index;
	value->is_older = true;
	travel(value, trail, &journey, index);
	return true;
}

bool value_find(struct value *value, const struct trail *trail, int32_t number, bool is_result)
{
	value->end = trail->count - 1;
	value->number = number;
	return search(value, trail, &number, is_result) ||
	       (is_result && is_errno(number) && find_older(value, trail));
}

bool value_find_result(struct value *value, const struct trail *trail, int end)
{
	value->end = end;
	return search(value, trail, NULL, true) == ARRIVAL_USED;
}

int value_source(const struct trail *trail, int index)
{
	const struct instruction *user = &trail->moments[index].instruction;
	uint32_t wanted = user->operation == OP_RETURN ? REG_RESULT : user->reads;

	if (user->operation == OP_UNKNOWN)
		return trail_follows_return(trail, index) ? index - 1 : NO_MOMENT;
	while (wanted) {
		const struct instruction *earlier;

		if (trail_follows_return(trail, index)) {
			if (wanted & REG_RESULT)
				return index - 1;
			wanted &= REGS_CALLEE_SAVED;
		}
		index = trail_previous(trail, index);
		if (index == NO_MOMENT)
			break;
		earlier = &trail->moments[index].instruction;
		if (earlier->writes & wanted)
			wanted = (wanted & ~earlier->writes) | earlier->reads;
	}
	return NO_MOMENT;
}
