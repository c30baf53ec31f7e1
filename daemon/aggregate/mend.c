// SPDX-License-Identifier: GPL-2.0
/*
 * Counts interrupted paths with the whole paths that they belong to.
 *
 * A handler takes more branches than a recorder holds, so an interrupt leaves only the branches
 * that came after it. It can land anywhere: left alone, one path would turn into `depth` of them.
 */
#include "aggregate/tally.h"

/* What the whole paths that end like one interrupted path have in common. */
struct consensus {
	const struct path_row *witness; /* one of them, or NULL */
	uint32_t length;
	bool is_unanimous;
};

static uint32_t common_length(const struct path_row *a, const struct path_row *b)
{
	uint32_t length = 0;

	while (length < MIN(a->length, b->length) &&
	       !memcmp(&a->steps[length], &b->steps[length], sizeof(struct step)))
		length++;
	return length;
}

static void hear(struct consensus *consensus, const struct path_row *whole)
{
	uint32_t length;

	if (!consensus->witness)
		*consensus = (struct consensus){ whole, whole->length, true };
	length = common_length(consensus->witness, whole);
	consensus->is_unanimous &= length == whole->length && length == consensus->witness->length;
	consensus->length = MIN(consensus->length, length);
}

static size_t row_number(const struct table *table, const struct path_row *path)
{
	return ((const char *)path - table->rows) / table->row_size;
}

/* Looks for each way in which an interrupt could have cut @whole. @lengths says which occur. */
static void testify(const struct table *paths, const struct path_row *whole, uint64_t lengths,
		    struct consensus *consensus)
{
	union path_buffer key;

	memcpy(&key.path.group, &whole->group, paths->key_size);
	key.path.interrupted = true;
	for (int length = MIN(whole->length, 63); length >= 0; length--) {
		const struct path_row *cut;

		memset(&key.path.steps[length], 0,
		       (key.path.length - length) * sizeof(struct step));
		key.path.length = length;
		cut = lengths >> length & 1 ? table_find(paths, &key.path.group) : NULL;
		if (cut)
			hear(&consensus[row_number(paths, cut)], whole);
	}
}

static void gather(const struct table *paths, const struct table *witnesses, uint64_t lengths,
		   struct consensus *consensus)
{
	for (uint32_t i = 0; i < witnesses->used; i++) {
		const struct path_row *path = table_row(witnesses, i);

		if (!path->interrupted)
			testify(paths, path, lengths, consensus);
	}
}

static void extend(const struct tally *tally, struct path_row *path,
		   const struct consensus *consensus)
{
	memcpy(path->steps, consensus->witness->steps, consensus->length * sizeof(struct step));
	path->length = consensus->length;
	path->interrupted = !consensus->is_unanimous;
	path_example(tally, path)->mended = path->row.count;
}

/* Rows move as the table changes, so the mended ones wait in @spare. */
static void replace_rows(struct tally *tally, const struct consensus *consensus, char *spare)
{
	struct table *paths = &tally->paths;
	char *end = spare;

	for (uint32_t i = 0; i < paths->used; i++) {
		struct path_row *path = table_row(paths, i);

		if (!consensus[i].is_unanimous && consensus[i].length <= path->length)
			continue;
		extend(tally, memcpy(end, path, paths->row_size), &consensus[i]);
		end += paths->row_size;
		path->row.count = 0;
	}
	table_remove_emptied(paths);
	for (; spare < end; spare += paths->row_size)
		tally_merge_path(tally, (struct path_row *)spare);
}

int tally_mend(struct tally *tally, const struct tally *earlier)
{
	struct consensus *consensus __cleanup(free) = NULL;
	char *spare __cleanup(free) = NULL;
	struct table *paths = &tally->paths;
	uint64_t lengths = 0;
	size_t nr_cut = 0;

	for (uint32_t i = 0; i < paths->used; i++) {
		const struct path_row *path = table_row(paths, i);

		if (!path->interrupted)
			continue;
		lengths |= 1ULL << path->length;
		nr_cut++;
	}
	if (!nr_cut)
		return 0;
	consensus = calloc(paths->used, sizeof(*consensus));
	spare = calloc(nr_cut, paths->row_size);
	if (!consensus || !spare)
		return -ENOMEM;
	gather(paths, paths, lengths, consensus);
	if (earlier)
		gather(paths, &earlier->paths, lengths, consensus);
	replace_rows(tally, consensus, spare);
	return 0;
}
