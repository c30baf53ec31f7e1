// SPDX-License-Identifier: GPL-2.0
/* Pieces of an object's machine code, and lines of its source. */
#include <limits.h>

#include "base/text.h"
#include "host/access.h"
#include "symbolise/internal.h"

#define SOURCE_MAX_BYTES (16 << 20) /* of one file */
#define SOURCE_MAX_LINE	 200

struct kept_code {
	const struct instruction_set *set; /* NULL if there is none to be had */
	size_t size;
	uint8_t bytes[];
};

static const struct kept_code *keep_code(struct names *names, struct name_key key,
					 const struct parser_reply *reply, size_t limit)
{
	size_t size = reply->err ? 0 : MIN(reply->text_size, limit);
	struct kept_code *kept = names_add(names, key, sizeof(*kept) + size);

	if (!kept || !size)
		return kept;
	*kept = (struct kept_code){ instruction_set_of(reply->elf_machine), size };
	memcpy(kept->bytes, reply->text, size);
	return kept;
}

const struct instruction_set *symboliser_code(struct symboliser *symboliser, place_t place,
					      struct code *code)
{
	const struct object *object = objects_get(symboliser->finder.objects, place_object(place));
	uint64_t start = place_offset(place), limit = CODE_MAX_BYTES;
	const struct symbol *symbol = NULL;
	const struct parser_reply *reply;
	const struct kept_code *kept;
	struct name_key key;

	if (!has_files(object) || objects_is_spoiled(symboliser->finder.objects, object->id))
		return NULL;
	object = recorded_symbols(&symboliser->recorded, object);
	/* Only within one function does a module lie in memory as it does in its file. */
	if (object->kind == OBJECT_MODULE)
		symbol = object_symbol_at(object, start);
	start -= (start - (symbol ? symbol->offset : 0)) % CODE_MAX_BYTES;
	if (symbol)
		limit = MIN(limit, symbol->offset + symbol->size - start);

	key = name_key(symboliser, place_make(place_object(place), start), NAME_CODE);
	kept = names_find(symboliser->names, key);
	reply = kept ? NULL : ask_about(symboliser, REQUEST_CODE, object, symbol, start);
	if (reply)
		kept = keep_code(symboliser->names, key, reply, limit);
	if (!kept)
		return NULL;
	*code = (struct code){ kept->bytes, kept->size, key.place };
	return kept->set;
}

/* Copies line @number with each stretch of white space as one space. */
static void copy_line(FILE *file, uint32_t number, char text[SOURCE_MAX_LINE])
{
	size_t length = 0;
	uint32_t line = 1;
	int byte;

	for (size_t left = SOURCE_MAX_BYTES; left && (byte = getc_unlocked(file)) != EOF; left--) {
		line += byte == '\n';
		if (line > number || length == SOURCE_MAX_LINE - 1)
			break;
		if (line == number && (byte > ' ' || (length && text[length - 1] != ' ')))
			text[length++] = MAX(byte, ' ');
	}
	text[length] = '\0';
}

static const char *read_source_line(struct symboliser *symboliser, const struct place_name *name)
{
	const char *symfs = symboliser->options.symfs;
	char path[PATH_MAX] = "", text[SOURCE_MAX_LINE];
	FILE *file __cleanup(fclose) = NULL;

	text_append(path, sizeof(path), "%s%s%s", symfs ?: "", symfs ? "/" : "", name->file);
	file = stream_of(host_access->open_regular(0, path));
	if (!file)
		return NULL;
	copy_line(file, name->line, text);
	return names_text(symboliser->names, text_trim(text));
}

const char *symboliser_source_line(struct symboliser *symboliser, const struct place_name *name)
{
	const char **text;

	if (!name->file || !name->line)
		return NULL;
	text = names_find(symboliser->names, name_key(symboliser, name->place, NAME_SOURCE_LINE));
	if (text)
		return *text;
	text = names_add(symboliser->names, name_key(symboliser, name->place, NAME_SOURCE_LINE),
			 sizeof(*text));
	if (!text)
		return NULL;
	*text = read_source_line(symboliser, name);
	return *text;
}
