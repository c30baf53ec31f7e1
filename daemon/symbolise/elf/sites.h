/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses the instructions of a function that get a probe. */
#ifndef BRBED_SITES_H
#define BRBED_SITES_H

#include "symbolise/elf/program.h"

/* Answers a REQUEST_SITES for the function at @address. */
int sites_find(const struct program *program, const struct request *request, uint64_t address,
	       struct reply *reply);

#endif /* BRBED_SITES_H */
