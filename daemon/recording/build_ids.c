// SPDX-License-Identifier: GPL-2.0
/* The build IDs that a recording lists for its files. */
#include <search.h>

#include "base/text.h"
#include "recording/header.h"

struct listed {
	const char *name;
	uint8_t build_id[BUILD_ID_MAX_SIZE];
	uint8_t size;
};

const char *kernel_object_name(const char *file, char buffer[NAME_MAX])
{
	const char *base = basename(file), *suffix = strstr(base, ".ko");

	if (text_starts_with(file, KERNEL_FILE_NAME) || text_starts_with(base, "vmlinux"))
		return "vmlinux";
	if (file[0] == '[')
		snprintf(buffer, NAME_MAX, "%s", file);
	else if (suffix)
		snprintf(buffer, NAME_MAX, "[%.*s]", (int)(suffix - base), base);
	else
		return NULL;
	for (char *dash = strchr(buffer, '-'); dash; dash = strchr(dash, '-'))
		*dash = '_';
	return buffer;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct listed *)a)->name, ((const struct listed *)b)->name);
}

/* Before 5.11 perf gave no size, and padded the shorter kinds (MD5 or UUID, xxHash) with zeros. */
static uint8_t unpadded_size(const uint8_t *build_id)
{
	size_t size = BUILD_ID_MAX_SIZE;

	while (size && !build_id[size - 1])
		size--;
	return size > 16 ? BUILD_ID_MAX_SIZE : roundup(size, 8);
}

static int insert(struct build_ids *build_ids, const char *name, const uint8_t *build_id,
		  uint8_t size)
{
	struct listed *listed = malloc(sizeof(*listed) + strlen(name) + 1), **slot;

	if (!listed)
		return -ENOMEM;
	listed->name = memcpy(listed + 1, name, strlen(name) + 1);
	slot = tsearch(listed, &build_ids->tree, compare_names);
	if (slot && *slot == listed)
		build_ids->count++;
	else
		free(listed);
	if (!slot)
		return -ENOMEM;
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): what was freed is not *slot */
	memcpy((*slot)->build_id, build_id, size);
	(*slot)->size = size;
	return 0;
}

int build_ids_add(struct build_ids *build_ids, struct perf_record record, struct error *error)
{
	unsigned int mode = record.header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct build_id_body body;
	char buffer[NAME_MAX];
	const char *name;

	cursor_read(&record.body, &body, sizeof(body));
	name = cursor_string(&record.body);
	if (!(record.header.misc & MISC_BUILD_ID_HAS_SIZE))
		body.size = unpadded_size(body.build_id);
	if (record.body.overrun || body.size > BUILD_ID_MAX_SIZE)
		return error_set(error, -EBADMSG, "is damaged in its list of build IDs");
	if (build_ids->count == BUILD_IDS_MAX)
		return error_set(error, -E2BIG, "has more than %u build IDs, which is the limit",
				 BUILD_IDS_MAX);

	if (mode == PERF_RECORD_MISC_KERNEL)
		name = kernel_object_name(name, buffer) ?: name;
	else if (mode != PERF_RECORD_MISC_USER)
		return 0;
	return insert(build_ids, name, body.build_id, body.size) ? error_no_memory(error) : 0;
}

void build_ids_destroy(struct build_ids *build_ids)
{
	tdestroy(build_ids->tree, free);
}

void build_ids_fill(const struct build_ids *build_ids, struct object *object)
{
	struct listed key = { .name = object->name };
	struct listed **found = tfind(&key, &build_ids->tree, compare_names);

	if (!found)
		return;
	object->build_id_size = (*found)->size;
	memcpy(object->build_id, (*found)->build_id, object->build_id_size);
}
