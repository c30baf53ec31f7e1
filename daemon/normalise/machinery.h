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

#define MACHINERY_CACHE_BITS 14
#define MACHINERY_KNOWN	     0x80

struct machinery {
	const struct objects *objects;
	/*
	 * An answer holds until objects are freed. A place's hash is one to one: its top
	 * bits pick the word, and the rest lie in that word, above the answer.
	 */
	uint64_t cache[1 << MACHINERY_CACHE_BITS];
};

struct machinery *machinery_new(const struct objects *objects);
void machinery_free(struct machinery *machinery);

/* Returns CODE_* flags. */
uint8_t machinery_look_up(const struct machinery *machinery, place_t place);

/* The same through the cache, and inline: it is asked about both ends of every branch. */
static inline uint8_t machinery_classify(struct machinery *machinery, place_t place)
{
	uint64_t hash = place * 0x9e3779b97f4a7c15ULL;
	uint64_t *word = &machinery->cache[hash >> (64 - MACHINERY_CACHE_BITS)];
	uint64_t key = hash << MACHINERY_CACHE_BITS | MACHINERY_KNOWN;

	if ((*word ^ key) >= MACHINERY_KNOWN)
		*word = key | machinery_look_up(machinery, place);
	return *word ^ key;
}

/* The start of the kernel function that holds @place, or PLACE_HIDDEN. */
place_t machinery_function(const struct machinery *machinery, place_t place);

#endif /* BRBED_MACHINERY_H */
