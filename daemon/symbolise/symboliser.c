// SPDX-License-Identifier: GPL-2.0
/* Gives places their names. */
#include "symbolise/names.h"

struct symboliser {
	const struct objects *objects;
	struct names *names;
};

int symboliser_new(const struct objects *objects,
		   const struct symboliser_options *options __maybe_unused,
		   struct symboliser **result, struct error *error)
{
	struct symboliser *symboliser __cleanup(symboliser_free) = calloc(1, sizeof(*symboliser));

	if (!symboliser)
		return error_no_memory(error);
	symboliser->objects = objects;
	symboliser->names = names_new();
	if (!symboliser->names)
		return error_no_memory(error);
	*result = take_ptr(symboliser);
	return 0;
}

void symboliser_free(struct symboliser *symboliser)
{
	if (!symboliser)
		return;
	names_release(symboliser->names);
	free(symboliser);
}

struct names *names_hold(struct symboliser *symboliser)
{
	struct names *fresh = names_bytes(symboliser->names) > NAMES_MAX_BYTES ? names_new() : NULL;

	if (fresh) {
		names_release(symboliser->names);
		symboliser->names = fresh;
	}
	return names_get(symboliser->names);
}

const struct place_name *symboliser_name(struct symboliser *symboliser, place_t place,
					 bool is_return)
{
	static const struct place_name no_memory = { .object = "[unknown]" };
	const struct object *object = objects_get(symboliser->objects, place_object(place));
	const struct place_name *known = names_find(symboliser->names, place, is_return);
	char build_id[2 * BUILD_ID_MAX_SIZE + 1] = "";
	const struct symbol *symbol;
	struct place_name *name;

	if (known || place == PLACE_HIDDEN)
		return known;
	name = names_add(symboliser->names, place, is_return);
	if (!name)
		return &no_memory;
	for (size_t i = 0; i < object->build_id_size; i++)
		sprintf(build_id + 2 * i, "%02x", object->build_id[i]);
	name->object = names_text(symboliser->names, object->name) ?: no_memory.object;
	name->build_id = names_text(symboliser->names, build_id);
	name->offset = place_offset(place);
	symbol = object_symbol_at(object, name->offset - is_return);
	if (symbol) {
		name->symbol = names_text(symboliser->names, symbol->name);
		name->function = place_make(object->id, symbol->offset);
		name->offset -= symbol->offset;
	}
	return name;
}

int symboliser_find_functions(struct symboliser *symboliser __maybe_unused, const char *path,
			      const char *glob __maybe_unused,
			      function_found_fn found __maybe_unused, void *context __maybe_unused,
			      struct error *error)
{
	return error_set(error, -ENOSYS, "%s: ELF files cannot be read yet", path);
}
