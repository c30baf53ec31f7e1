/* SPDX-License-Identifier: GPL-2.0 */
/* Source lines and inlined calls, from DWARF. */
#ifndef BRBED_ELF_LINES_H
#define BRBED_ELF_LINES_H

#include <elfutils/libdw.h>

#include "symbolise/protocol.h"

struct lines;

/* Indexes the units. Each one's functions are read when an address first falls in it. */
int lines_new(Dwarf *dwarf, struct lines **lines);
void lines_free(struct lines *lines);
DEFINE_CLEANUP(struct lines *, lines_free)

/* Adds the frames at @address to the reply to a REQUEST_LOCATE. */
int lines_locate(struct lines *lines, uint64_t address, struct reply *reply);

#endif /* BRBED_ELF_LINES_H */
