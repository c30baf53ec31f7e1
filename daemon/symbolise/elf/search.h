/* SPDX-License-Identifier: GPL-2.0 */
/* Finds functions by name, for uprobes. */
#ifndef BRBED_ELF_SEARCH_H
#define BRBED_ELF_SEARCH_H

#include "symbolise/elf/file.h"

typedef void (*match_fn)(const struct user_function *function);

/*
 * Calls @match once for each address whose name fits @pattern. @debug may be NULL. Returns what
 * the last reply to a REQUEST_FIND holds, with its text in @hint.
 */
int search_functions(const struct elf_file *main, const struct elf_file *debug, const char *pattern,
		     match_fn match, char hint[PARSER_MAX_TEXT]);

#endif /* BRBED_ELF_SEARCH_H */
