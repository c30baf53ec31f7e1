/* SPDX-License-Identifier: GPL-2.0 */
/* One generation of the cache of names. Nothing in it moves or is freed until all of it is. */
#ifndef BRBED_SYMBOLISE_NAMES_H
#define BRBED_SYMBOLISE_NAMES_H

#include "symbolise/symboliser.h"

struct cached_name {
	struct place_name name;
	bool lacks_files; /* so it is worth making again if they turn up */
};

/* With one reference, which names_release() drops. */
struct names *names_new(void);
struct names *names_get(struct names *names);

size_t names_bytes(const struct names *names);

/* What is kept under a place. */
enum name_kind {
	NAME_OF_PLACE,
	NAME_OF_RETURN, /* for a return address */
	NAME_CODE,
	NAME_SOURCE_LINE,
};

struct name_key {
	place_t place;
	uint64_t serial; /* of its object */
	uint64_t kind;
};

void *names_find(const struct names *names, struct name_key key);
/* Zeroed memory that is found from now on, instead of any older. NULL for want of memory. */
void *names_add(struct names *names, struct name_key key, size_t size);
/* Adds a copy of a name that is in another generation. */
struct cached_name *names_adopt(struct names *names, struct name_key key,
				const struct cached_name *older);

void *names_allocate(struct names *names, size_t size);
/* The one printable copy of @bytes. NULL for NULL, for "" and for want of memory. */
const char *names_text(struct names *names, const char *bytes);

#endif /* BRBED_SYMBOLISE_NAMES_H */
