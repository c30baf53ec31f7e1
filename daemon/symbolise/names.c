// SPDX-License-Identifier: GPL-2.0
/* The cache of names: an arena, with a hash table of places and one of strings. */
#include <stdatomic.h>
#include <xxhash.h>

#include "base/text.h"
#include "symbolise/names.h"

#define CHUNK_BYTES   (64U << 10)
#define FIRST_BUCKETS 256

struct chunk {
	struct chunk *next;
	char bytes[];
};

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
	bool is_return;
	struct place_name name;
};

struct text_node {
	struct node node;
	char text[];
};

struct names {
	atomic_uint references;
	struct chunk *chunks;
	size_t room; /* at the start of the first chunk */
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
	for (struct chunk *chunk = names->chunks, *next; chunk; chunk = next) {
		next = chunk->next;
		free(chunk);
	}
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
	size = roundup(size, sizeof(uint64_t));
	if (size > names->room || !names->chunks) {
		size_t room = MAX(size, CHUNK_BYTES);
		struct chunk *chunk = calloc(1, sizeof(*chunk) + room);

		if (!chunk)
			return NULL;
		chunk->next = names->chunks;
		names->chunks = chunk;
		names->room = room;
		names->bytes += room;
	}
	names->room -= size;
	return names->chunks->bytes + names->room;
}

static uint64_t hash_place(place_t place, bool is_return)
{
	return XXH3_64bits_withSeed(&place, sizeof(place), is_return);
}

const struct place_name *names_find(const struct names *names, place_t place, bool is_return)
{
	const struct node *node = *bucket_of(&names->places, hash_place(place, is_return));

	for (; node; node = node->next) {
		const struct name_node *entry = (const struct name_node *)node;

		if (entry->name.place == place && entry->is_return == is_return)
			return &entry->name;
	}
	return NULL;
}

struct place_name *names_add(struct names *names, place_t place, bool is_return)
{
	struct name_node *entry = names_allocate(names, sizeof(*entry));

	if (!entry)
		return NULL;
	entry->is_return = is_return;
	entry->name.place = place;
	insert(&names->places, &entry->node, hash_place(place, is_return));
	return &entry->name;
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
