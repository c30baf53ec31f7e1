/* SPDX-License-Identifier: GPL-2.0 */
/* A program's or a library's code: its bytes, where its functions lie, and their frames. */
#ifndef BRBED_ELF_PROGRAM_H
#define BRBED_ELF_PROGRAM_H

#include "elf/symbols.h"
#include "isa/isa.h"

struct program {
	const struct elf_file *file;
	const struct elf_symbols *symbols; /* indexed */
	Dwarf_CFI *frames;		   /* or NULL */
};

/* What is loaded at @address, to the end of its segment. The size is 0 if nothing is. */
struct code_bytes program_bytes(const struct program *program, uint64_t address);
int program_decode(const struct program *program, struct code_bytes code,
		   struct instruction *instruction);
/* Of a return address on the stack, or 0 where that is in a register. */
uint8_t program_word_size(const struct program *program);

/* The function that holds @address, by its symbol or its unwind entry. No PLT entry is one. */
struct code_bytes program_function(const struct program *program, uint64_t address);
/* The part of the function at @address that the compiler has moved away as rarely run. */
struct code_bytes program_cold_part(const struct program *program, uint64_t address);

/* Whether the unwind tables say that the function has a frame there, and so cannot be leaving. */
bool program_has_frame_at(const struct program *program, uint64_t address);

static inline bool code_holds(struct code_bytes code, uint64_t address)
{
	return address - code.address < code.size;
}

static inline struct code_bytes code_from(struct code_bytes code, uint64_t address)
{
	size_t skipped = MIN(address - code.address, code.size);

	return (struct code_bytes){ code.bytes + skipped, code.size - skipped, address };
}

/*
 * Finds the instructions that can run between a function's entry and its return, without those of
 * the functions that it calls. A probe in any other byte would change the program.
 */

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

#endif /* BRBED_ELF_PROGRAM_H */
