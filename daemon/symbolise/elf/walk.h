/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the instructions that can run between a function's entry and its return, without those of
 * the functions that it calls. A probe in any other byte would change the program.
 */
#ifndef BRBED_WALK_H
#define BRBED_WALK_H

#include "symbolise/elf/program.h"

#define WALK_MAX_PARTS 32

/* What is known of a byte. */
#define BYTE_STARTS    0x1 /* an instruction */
#define BYTE_CONTINUES 0x2
#define BYTE_IS_DATA   0x4

/* The function itself, or one that it jumps to. */
struct part {
	struct code_bytes code;
	uint8_t *bytes; /* BYTE_* */
	bool is_opaque; /* it does not decode */
	bool has_switch;
	bool is_reentered;   /* perhaps, from a callee that throws or from another part */
	bool is_referred_to; /* so it may hold a table */
	size_t swept;
};

struct walk {
	const struct program *program;
	size_t max_parts;
	size_t nr_parts;
	struct part parts[WALK_MAX_PARTS];
	ARRAY(uint64_t) pending;
};

/* Adds what can be reached from @address. Set the first two members, and zero the rest. */
int walk_from(struct walk *walk, uint64_t address);
void walk_destroy(struct walk *walk);

/* NULL if the walk did not go there. */
struct part *walk_part_at(struct walk *walk, uint64_t address);

#endif /* BRBED_WALK_H */
