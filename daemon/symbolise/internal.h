/* SPDX-License-Identifier: GPL-2.0 */
/* What the symboliser's own files share. */
#ifndef BRBED_SYMBOLISE_INTERNAL_H
#define BRBED_SYMBOLISE_INTERNAL_H

#include "symbolise/names.h"
#include "symbolise/recorded.h"
#include "symbolise/sources.h"

struct symboliser {
	struct symboliser_options options;
	struct finder finder;
	struct sources *sources;
	struct recorded recorded;
	struct names *names;
	struct names *older;  /* the generation before, or NULL */
	size_t adopted_bytes; /* of those that came from there */
	uint64_t nr_fresh_starts;
};

static inline bool has_files(const struct object *object)
{
	return object->kind != OBJECT_NONE && object->kind != OBJECT_BPF &&
	       object->kind != OBJECT_ANONYMOUS;
}

static inline struct name_key name_key(const struct symboliser *symboliser, place_t place,
				       enum name_kind kind)
{
	return (struct name_key){
		place, objects_get(symboliser->finder.objects, place_object(place))->serial, kind
	};
}

/* As sources_locate(), for @offset of @object. @symbol is the one that covers it, or NULL. */
const struct reply *ask_about(struct symboliser *symboliser, enum request_kind kind,
			      const struct object *object, const struct symbol *symbol,
			      uint64_t offset);

#endif /* BRBED_SYMBOLISE_INTERNAL_H */
