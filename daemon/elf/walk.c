// SPDX-License-Identifier: GPL-2.0
/* Follows a function's jumps. */
#include "elf/program.h"

struct part *walk_part_at(struct walk *walk, uint64_t address)
{
	for (size_t i = 0; i < walk->nr_parts; i++)
		if (code_holds(walk->parts[i].code, address))
			return &walk->parts[i];
	return NULL;
}

static int add_part(struct walk *walk, uint64_t address)
{
	struct part part = { .code = program_function(walk->program, address) };

	if (!part.code.size || walk->nr_parts == walk->max_parts)
		return 0;
	part.bytes = calloc(part.code.size, 1);
	if (!part.bytes)
		return -ENOMEM;
	walk->parts[walk->nr_parts++] = part;
	return 0;
}

static void mark(struct part *part, uint64_t address, size_t size, uint8_t flag)
{
	for (; size && code_holds(part->code, address); size--)
		part->bytes[address++ - part->code.address] |= flag;
}

static void note(struct part *part, uint64_t address, const struct instruction *instruction)
{
	enum operation operation = instruction->operation;

	mark(part, address, 1, BYTE_STARTS);
	mark(part, address + 1, instruction->size - 1, BYTE_CONTINUES);
	mark(part, instruction->refers_to, instruction->literal_size, BYTE_IS_DATA);
	part->has_switch |= operation == OP_INDIRECT || operation == OP_SWITCH;
	part->is_reentered |=
		operation == OP_CALL ||
		(has_target(instruction) && !code_holds(part->code, instruction->target));
	part->is_referred_to |= !instruction->literal_size &&
				instruction->refers_to != part->code.address &&
				code_holds(part->code, instruction->refers_to);
}

static int run_straight(struct walk *walk, struct part *part, uint64_t address)
{
	struct instruction instruction;

	for (; code_holds(part->code, address); address += instruction.size) {
		if (part->bytes[address - part->code.address] & (BYTE_STARTS | BYTE_IS_DATA))
			break;
		part->is_opaque |=
			!!walk->program->set->decode(code_from(part->code, address), &instruction);
		if (part->is_opaque)
			break;
		note(part, address, &instruction);
		if (has_target(&instruction) && array_push(&walk->pending, instruction.target))
			return -ENOMEM;
		if (!runs_straight_on(&instruction) && instruction.operation != OP_CALL &&
		    instruction.operation != OP_CONDITION)
			break;
	}
	return 0;
}

static int visit(struct walk *walk, uint64_t address)
{
	int err = walk_part_at(walk, address) ? 0 : add_part(walk, address);
	struct part *part = walk_part_at(walk, address);

	return err || !part ? err : run_straight(walk, part, address);
}

/*
 * No jump names a switch's cases or an exception's handlers, so where there may be any, the bytes
 * that are left over are code too. Returns the address of the next, or 0.
 */
static uint64_t next_gap(struct walk *walk)
{
	for (struct part *part = walk->parts; part < walk->parts + walk->nr_parts; part++) {
		if (part->is_opaque ||
		    !(part->has_switch || (part->is_reentered && !part->is_referred_to)))
			continue;
		while (part->swept < part->code.size)
			if (!part->bytes[part->swept++])
				return part->code.address + part->swept - 1;
	}
	return 0;
}

int walk_from(struct walk *walk, uint64_t address)
{
	int err = visit(walk, address);

	while (!err && (walk->pending.count || (address = next_gap(walk))))
		err = visit(walk, walk->pending.count ? walk->pending.items[--walk->pending.count] :
							address);
	return err;
}

void walk_destroy(struct walk *walk)
{
	for (size_t i = 0; i < walk->nr_parts; i++)
		free(walk->parts[i].bytes);
	free(walk->pending.items);
}
