/* SPDX-License-Identifier: GPL-2.0 */
/* A program's or a library's code: its bytes, where its functions lie, and their frames. */
#ifndef BRBED_PROGRAM_H
#define BRBED_PROGRAM_H

#include "symbolise/elf/instruction.h"
#include "symbolise/elf/symbols.h"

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

#endif /* BRBED_PROGRAM_H */
