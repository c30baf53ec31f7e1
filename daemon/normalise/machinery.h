/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the kernel's tracing machinery from other code, by the names of its functions. */
#ifndef BRBED_MACHINERY_H
#define BRBED_MACHINERY_H

#include "normalise/objects.h"

#define CODE_PROBE	  0x01 /* runs only because something is being traced */
#define CODE_TRAMPOLINE	  0x02 /* a probe that also calls the traced function */
#define CODE_TRAP_HANDLER 0x04 /* a probe that is entered through a breakpoint exception */
#define CODE_SHARED	  0x08 /* ordinary code that probes call too */
#define CODE_ENTRY	  0x10 /* the first instruction of its function */

struct machinery;

struct machinery *machinery_new(const struct objects *objects);
void machinery_free(struct machinery *machinery);

/* Returns CODE_* flags. */
uint8_t machinery_classify(struct machinery *machinery, place_t place);

/* The start of the kernel function that holds @place, or PLACE_HIDDEN. */
place_t machinery_function(const struct machinery *machinery, place_t place);

#endif /* BRBED_MACHINERY_H */
