// SPDX-License-Identifier: GPL-2.0
/* The cache of names: an arena, with a hash table of places and one of strings. */
#include <stdatomic.h>
#include <xxhash.h>

#include "base/arena.h"
#include "base/text.h"
#include "symbolise/names.h"

#define FIRST_BUCKETS 256

struct node {
	struct node *next;
	uint64_t hash;
};

struct table {
	struct node **buckets;
	size_t nr_buckets; /* a power of two */
	size_t count;
};

struct name_node {
	struct node node;
	struct name_key key;
	void *latest;
};

struct text_node {
	struct node node;
	char text[];
};

struct names {
	atomic_uint references;
	struct arena arena;
	size_t bytes;
	struct table places;
	struct table texts;
};

static struct node **bucket_of(const struct table *table, uint64_t hash)
{
	return &table->buckets[hash & (table->nr_buckets - 1)];
}

static void link_node(struct table *table, struct node *node)
{
	struct node **bucket = bucket_of(table, node->hash);

	node->next = *bucket;
	*bucket = node;
	table->count++;
}

static int resize(struct table *table, size_t nr_buckets)
{
	struct table larger = { calloc(nr_buckets, sizeof(struct node *)), nr_buckets, 0 };

	if (!larger.buckets)
		return -ENOMEM;
	for (size_t i = 0; i < table->nr_buckets; i++) {
		for (struct node *node = table->buckets[i], *next; node; node = next) {
			next = node->next;
			link_node(&larger, node);
		}
	}
	free(table->buckets);
	*table = larger;
	return 0;
}

static void insert(struct table *table, struct node *node, uint64_t hash)
{
	/* A table that cannot grow is only slower. */
	if (table->count == table->nr_buckets)
		resize(table, 2 * table->nr_buckets);
	node->hash = hash;
	link_node(table, node);
}

struct names *names_new(void)
{
	struct names *names = calloc(1, sizeof(*names));

	if (!names)
		return NULL;
	names->references = 1;
	if (resize(&names->places, FIRST_BUCKETS) || resize(&names->texts, FIRST_BUCKETS)) {
		free(names->places.buckets);
		free(names);
		return NULL;
	}
	return names;
}

struct names *names_get(struct names *names)
{
	names->references++;
	return names;
}

void names_release(struct names *names)
{
	if (!names || --names->references)
		return;
	arena_destroy(&names->arena);
	free(names->places.buckets);
	free(names->texts.buckets);
	free(names);
}

size_t names_bytes(const struct names *names)
{
	return names->bytes;
}

void *names_allocate(struct names *names, size_t size)
{
	names->bytes += size;
	return arena_alloc(&names->arena, size);
}

static struct name_node *find_node(const struct names *names, const struct name_key *key)
{
	struct node *node = *bucket_of(&names->places, XXH3_64bits(key, sizeof(*key)));

	while (node && memcmp(&((struct name_node *)node)->key, key, sizeof(*key)) != 0)
		node = node->next;
	return (struct name_node *)node;
}

void *names_find(const struct names *names, struct name_key key)
{
	const struct name_node *entry = find_node(names, &key);

	return entry ? entry->latest : NULL;
}

void *names_add(struct names *names, struct name_key key, size_t size)
{
	struct name_node *known = find_node(names, &key);
	struct name_node *entry = known ?: names_allocate(names, sizeof(*entry));
	void *latest = names_allocate(names, size);

	if (!entry || !latest)
		return NULL;
	*entry = (struct name_node){ entry->node, key, latest };
	if (!known)
		insert(&names->places, &entry->node, XXH3_64bits(&key, sizeof(key)));
	return latest;
}

struct cached_name *names_adopt(struct names *names, struct name_key key,
				const struct cached_name *older)
{
	const struct place_name *from = &older->name;
	struct inlined_caller *callers =
		names_allocate(names, from->nr_inlined_in * sizeof(*callers));
	const char *object = names_text(names, from->object);
	struct cached_name *copy = callers && object ? names_add(names, key, sizeof(*copy)) : NULL;

	if (!copy)
		return NULL;
	*copy = *older;
	copy->name.object = object;
	copy->name.build_id = names_text(names, from->build_id);
	copy->name.symbol = names_text(names, from->symbol);
	copy->name.file = names_text(names, from->file);
	copy->name.inlined_symbol = names_text(names, from->inlined_symbol);
	copy->name.inlined_in = from->nr_inlined_in ? callers : NULL;
	for (uint32_t i = 0; i < from->nr_inlined_in; i++)
		callers[i] = (struct inlined_caller){ names_text(names, from->inlined_in[i].symbol),
						      names_text(names, from->inlined_in[i].file),
						      from->inlined_in[i].line };
	return copy;
}

const char *names_text(struct names *names, const char *bytes)
{
	char text[NAME_MAX_TEXT];
	struct text_node *entry;
	uint64_t hash;
	size_t size;

	if (!bytes || !bytes[0])
		return NULL;
	size = strlen(text_printable(text, sizeof(text), bytes, sizeof(text))) + 1;
	hash = XXH3_64bits(text, size);
	for (struct node *node = *bucket_of(&names->texts, hash); node; node = node->next) {
		entry = (struct text_node *)node;
		if (node->hash == hash && !strcmp(entry->text, text))
			return entry->text;
	}

	entry = names_allocate(names, sizeof(*entry) + size);
	if (!entry)
		return NULL;
	memcpy(entry->text, text, size);
	insert(&names->texts, &entry->node, hash);
	return entry->text;
}
