/* SPDX-License-Identifier: GPL-2.0 */
/* One generation of the cache of names. Nothing in it moves or is freed until all of it is. */
#ifndef BRBED_NAMES_H
#define BRBED_NAMES_H

#include "symbolise/symboliser.h"

struct cached_name {
	struct place_name name;
	bool is_return;
	bool lacks_files; /* so it is worth making again if they turn up */
};

/* With one reference, which names_release() drops. */
struct names *names_new(void);
struct names *names_get(struct names *names);

size_t names_bytes(const struct names *names);

struct cached_name *names_find(const struct names *names, place_t place, bool is_return);
/* A blank name for @place, which is found instead of any older one. NULL for want of memory. */
struct cached_name *names_add(struct names *names, place_t place, bool is_return);

/* What else is kept under a place. */
enum attachment_kind {
	ATTACHED_CODE = 2,
	ATTACHED_SOURCE_LINE,
};

void *names_find_attached(const struct names *names, place_t place, enum attachment_kind kind);
/* Zeroed memory to be found under @place from now on, or NULL. */
void *names_attach(struct names *names, place_t place, enum attachment_kind kind, size_t size);

void *names_allocate(struct names *names, size_t size);
/* The one printable copy of @bytes. NULL for NULL, for "" and for want of memory. */
const char *names_text(struct names *names, const char *bytes);

#endif /* BRBED_NAMES_H */
