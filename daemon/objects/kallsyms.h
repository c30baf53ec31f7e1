/* SPDX-License-Identifier: GPL-2.0 */
/* Reads /proc/kallsyms, or a copy of it. */
#ifndef BRBED_OBJECTS_KALLSYMS_H
#define BRBED_OBJECTS_KALLSYMS_H

#include "base/array.h"
#include "objects/objects.h"

#define KALLSYMS_MAX_SYMBOLS (1U << 22)
#define KALLSYMS_MAX_LINE    1024
#define MODULE_MAX_NAME	     64

struct kallsyms_line {
	uint64_t address;
	char type; /* a letter as nm prints it */
	const char *name;
	const char *owner; /* "" for the kernel itself */
};

/* Cuts @text up in place. Returns false unless it is a symbol. */
bool kallsyms_parse_line(char *text, struct kallsyms_line *line);

struct kallsym {
	uint64_t address;
	uint32_t name; /* an index into kallsyms.names */
	uint8_t rank;  /* among aliases the highest wins; 0 names nothing, and only ends a symbol */
	bool is_code;
};

/* The symbols of one module, of "bpf" and its like, or of the kernel itself, whose name is "". */
struct kallsyms_owner {
	char name[MODULE_MAX_NAME];
	ARRAY(struct kallsym) symbols; /* sorted by address */
};

struct kallsyms {
	uint64_t text; /* the address of _text or, with from_stext, of _stext; or 0 */
	uint64_t stext;
	bool from_stext;
	ARRAY(struct kallsyms_owner) owners;
	ARRAY(char) names;
};

/*
 * Leaves out the kernel's own symbols unless @with_kernel. Returns -EPERM if every address is 0,
 * -ENODATA if no line is a symbol, and -E2BIG past KALLSYMS_MAX_SYMBOLS.
 */
int kallsyms_read(FILE *file, bool with_kernel, struct kallsyms **kallsyms);
void kallsyms_free(struct kallsyms *kallsyms);
DEFINE_CLEANUP(struct kallsyms *, kallsyms_free)

/* Adds a function that the kernel does not list to @module, which is one of the owners. */
int kallsyms_add_function(struct kallsyms *kallsyms, const char *module, uint64_t address,
			  const char *name);

const struct kallsyms_owner *kallsyms_owner(const struct kallsyms *kallsyms, const char *name);

/*
 * Gives @object the symbols that @owner has from @start to @end, one for each address, each
 * reaching to the next. The caller frees object->symbols, whose names belong to @kallsyms.
 */
int kallsyms_fill(const struct kallsyms *kallsyms, const struct kallsyms_owner *owner,
		  uint64_t start, uint64_t end, struct object *object);

/* Where the kernel's own last symbol lies. */
uint64_t kallsyms_kernel_end(const struct kallsyms_owner *kernel, uint64_t start);

/* Where the code of a module at @start ends: at its own data, or else at @limit. */
uint64_t kallsyms_code_end(const struct kallsyms_owner *module, uint64_t start, uint64_t limit);

/* Whether a module's first function lies at @start, but for the padding before it. */
bool kallsyms_starts_at(const struct kallsyms_owner *module, uint64_t start);

/* How good a name is for its address: see kallsym.rank. @type is a letter as nm prints it. */
uint8_t kernel_symbol_rank(const char *name, char type);

/* Whether it is an assembler's label, which may lie in the middle of a function. */
bool symbol_is_label(const char *name);

#endif /* BRBED_OBJECTS_KALLSYMS_H */
