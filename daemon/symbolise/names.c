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
	place_t place;
	uint32_t kind; /* a name's is_return, or an enum attachment_kind */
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

static uint64_t hash_place(place_t place, uint32_t kind)
{
	return XXH3_64bits_withSeed(&place, sizeof(place), kind);
}

static struct name_node *find_node(const struct names *names, place_t place, uint32_t kind)
{
	struct node *node = *bucket_of(&names->places, hash_place(place, kind));

	for (; node; node = node->next) {
		struct name_node *entry = (struct name_node *)node;

		if (entry->place == place && entry->kind == kind)
			return entry;
	}
	return NULL;
}

static void *find_latest(const struct names *names, place_t place, uint32_t kind)
{
	const struct name_node *entry = find_node(names, place, kind);

	return entry ? entry->latest : NULL;
}

static void *add_latest(struct names *names, place_t place, uint32_t kind, size_t size)
{
	struct name_node *known = find_node(names, place, kind);
	struct name_node *entry = known ?: names_allocate(names, sizeof(*entry));
	void *latest = names_allocate(names, size);

	if (!entry || !latest)
		return NULL;
	*entry = (struct name_node){ entry->node, place, kind, latest };
	if (!known)
		insert(&names->places, &entry->node, hash_place(place, kind));
	return latest;
}

struct cached_name *names_find(const struct names *names, place_t place, bool is_return)
{
	return find_latest(names, place, is_return);
}

struct cached_name *names_add(struct names *names, place_t place, bool is_return)
{
	struct cached_name *cached = add_latest(names, place, is_return, sizeof(*cached));

	if (cached) {
		cached->name.place = place;
		cached->is_return = is_return;
	}
	return cached;
}

void *names_find_attached(const struct names *names, place_t place, enum attachment_kind kind)
{
	return find_latest(names, place, kind);
}

void *names_attach(struct names *names, place_t place, enum attachment_kind kind, size_t size)
{
	return add_latest(names, place, kind, size);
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
