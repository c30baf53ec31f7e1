// SPDX-License-Identifier: GPL-2.0
/*
 * Counts interrupted paths with the whole paths that they belong to.
 *
 * A handler takes more branches than a recorder holds, so an interrupt leaves only the branches
 * that came after it. It can land anywhere: left alone, one path would turn into `depth` of them.
 */
#include "aggregate/tally.h"

/* What the whole paths that end like one interrupted path have in common. */
struct common_steps {
	const struct path_row *example; /* one of them, or NULL */
	uint32_t length;
	bool all_agree;
};

static uint32_t common_length(const struct path_row *a, const struct path_row *b)
{
	uint32_t length = 0;

	while (length < MIN(a->length, b->length) &&
	       !memcmp(&a->steps[length], &b->steps[length], sizeof(struct step)))
		length++;
	return length;
}

static void add_whole(struct common_steps *common, const struct path_row *whole)
{
	uint32_t length;

	if (!common->example)
		*common = (struct common_steps){ whole, whole->length, true };
	length = common_length(common->example, whole);
	common->all_agree &= length == whole->length && length == common->example->length;
	common->length = MIN(common->length, length);
}

static size_t row_number(const struct table *table, const struct path_row *path)
{
	return ((const char *)path - table->rows) / table->row_size;
}

/* Looks for each way in which an interrupt could have cut @whole. @lengths says which occur. */
static void match_cuts(const struct table *paths, const struct path_row *whole, uint64_t lengths,
		       struct common_steps *common)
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
			add_whole(&common[row_number(paths, cut)], whole);
	}
}

static void gather(const struct table *paths, const struct table *others, uint64_t lengths,
		   struct common_steps *common)
{
	for (uint32_t i = 0; i < others->used; i++) {
		const struct path_row *path = table_row(others, i);

		if (!path->interrupted)
			match_cuts(paths, path, lengths, common);
	}
}

static void extend(const struct tally *tally, struct path_row *path,
		   const struct common_steps *common)
{
	memcpy(path->steps, common->example->steps, common->length * sizeof(struct step));
	path->length = common->length;
	path->interrupted = !common->all_agree;
	path_example(tally, path)->mended = path->row.count;
}

/* Rows move as the table changes, so the mended ones wait in @spare. */
static void replace_rows(struct tally *tally, const struct common_steps *common, char *spare)
{
	struct table *paths = &tally->paths;
	char *end = spare;

	for (uint32_t i = 0; i < paths->used; i++) {
		struct path_row *path = table_row(paths, i);

		if (!common[i].all_agree && common[i].length <= path->length)
			continue;
		extend(tally, memcpy(end, path, paths->row_size), &common[i]);
		end += paths->row_size;
		path->row.count = 0;
	}
	table_remove_emptied(paths);
	for (; spare < end; spare += paths->row_size)
		tally_merge_path(tally, (struct path_row *)spare);
}

int tally_mend(struct tally *tally, const struct tally *earlier)
{
	struct common_steps *common __cleanup(free) = NULL;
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
	common = calloc(paths->used, sizeof(*common));
	spare = calloc(nr_cut, paths->row_size);
	if (!common || !spare)
		return -ENOMEM;
	gather(paths, paths, lengths, common);
	if (earlier)
		gather(paths, &earlier->paths, lengths, common);
	replace_rows(tally, common, spare);
	return 0;
}

bool tally_needs_mending(const struct tally *tally)
{
	for (uint32_t i = 0; i < tally->paths.used; i++)
		if (((const struct path_row *)table_row(&tally->paths, i))->interrupted)
			return true;
	return false;
}
