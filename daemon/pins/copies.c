// SPDX-License-Identifier: GPL-2.0
/* Copies of programs. The lock is never held while one is made. */
#include <fcntl.h>
#include <pthread.h>

#include "base/token_bucket.h"
#include "pins/internal.h"

/* Copies that are only a precaution are made at this rate at most, once a burst is spent. */
#define NS_PER_BYTE 64
#define BURST_NS    (8 * NS_PER_SEC)

struct copy {
	struct file_copy file;
	uint32_t object;
	uint64_t serial; /* of the object */
	uint64_t hold_id;
	uint64_t needed_ns;
	bool is_certain;
	bool is_at_path;
};

struct copies {
	struct parser *parser;
	struct token_bucket precautions;

	pthread_mutex_t lock;
	struct table_usage bytes;
	size_t max_count;
	size_t count;
	struct copy all[COPIES_MAX];
};

struct copies *copies_new(size_t max_bytes, size_t max_count)
{
	struct copies *copies = calloc(1, sizeof(*copies));

	if (!copies)
		return NULL;
	pthread_mutex_init(&copies->lock, NULL);
	copies->bytes.limit = max_bytes;
	copies->max_count = MIN(max_count, COPIES_MAX);
	return copies;
}

static void drop(struct copies *copies, struct copy *copy)
{
	if (!copy)
		return;
	close(copy->file.fd);
	copies->bytes.used -= copy->file.bytes;
	*copy = copies->all[--copies->count];
}

void copies_free(struct copies *copies)
{
	if (!copies)
		return;
	while (copies->count)
		drop(copies, copies->all);
	parser_free(copies->parser);
	free(copies);
}

static struct copy *find_of_object(struct copies *copies, const struct object *object)
{
	for (size_t i = 0; i < copies->count; i++)
		if (copies->all[i].serial == object->serial)
			return &copies->all[i];
	return NULL;
}

static struct copy *find_of_hold(struct copies *copies, uint64_t hold_id)
{
	for (size_t i = 0; i < copies->count; i++)
		if (copies->all[i].hold_id == hold_id)
			return &copies->all[i];
	return NULL;
}

bool copies_lack(struct copies *copies, const struct object *object, bool is_certain)
{
	struct copy *copy;
	bool lacks;

	pthread_mutex_lock(&copies->lock);
	copy = find_of_object(copies, object);
	lacks = !copy || (is_certain && !copy->is_certain);
	if (copy)
		copy->needed_ns = monotonic_ns();
	pthread_mutex_unlock(&copies->lock);
	return lacks;
}

/* The copies of files that have gone are spared, while they take less than half of the room. */
static struct copy *least_needed(struct copies *copies)
{
	struct copy *oldest[2] = {};
	size_t gone_bytes = 0, nr_gone = 0;

	for (struct copy *copy = copies->all; copy < copies->all + copies->count; copy++) {
		if (!oldest[copy->is_at_path] ||
		    copy->needed_ns < oldest[copy->is_at_path]->needed_ns)
			oldest[copy->is_at_path] = copy;
		gone_bytes += copy->is_at_path ? 0 : copy->file.bytes;
		nr_gone += !copy->is_at_path;
	}
	return oldest[oldest[true] && gone_bytes <= copies->bytes.limit / 2 &&
		      nr_gone <= copies->max_count / 2];
}

static void insert(struct copies *copies, const struct object *object, const struct copy *copy)
{
	drop(copies, find_of_object(copies, object));
	while (copies->count && (copies->count >= copies->max_count ||
				 copies->bytes.used + copy->file.bytes > copies->bytes.limit)) {
		drop(copies, least_needed(copies));
		copies->bytes.overflow++;
	}
	copies->all[copies->count++] = *copy;
	copies->bytes.used += copy->file.bytes;
}

void copies_add(struct copies *copies, const struct original *original)
{
	const struct object *object = original->object;
	uint64_t now_ns = monotonic_ns();
	struct copy copy = { {},     object->id,	   object->serial,	original->hold_id,
			     now_ns, original->is_certain, original->is_at_path };
	int err = -EAGAIN;

	copies->parser = copies->parser ?: parser_new(0);
	if (copies->parser &&
	    !(copy.is_at_path && bucket_is_empty(&copies->precautions, now_ns, BURST_NS)))
		err = copy_file(copies->parser, original->fd, copies->bytes.limit / 2, &copy.file);
	if (copy.is_at_path)
		bucket_spend(&copies->precautions, now_ns, copy.file.bytes * NS_PER_BYTE);

	pthread_mutex_lock(&copies->lock);
	if (err)
		copies->bytes.overflow++;
	else
		insert(copies, object, &copy);
	pthread_mutex_unlock(&copies->lock);
}

struct held_file copies_open(struct copies *copies, const struct object *object, bool must_be_whole)
{
	struct held_file held = { .fd = -ENOENT };
	struct copy *copy;

	pthread_mutex_lock(&copies->lock);
	copy = find_of_object(copies, object);
	if (copy && (copy->file.is_whole || !must_be_whole))
		held = (struct held_file){ fcntl(copy->file.fd, F_DUPFD_CLOEXEC, 0), copy->hold_id,
					   true };
	pthread_mutex_unlock(&copies->lock);
	return held;
}

bool copies_have(struct copies *copies, uint64_t hold_id)
{
	bool has;

	pthread_mutex_lock(&copies->lock);
	has = find_of_hold(copies, hold_id);
	pthread_mutex_unlock(&copies->lock);
	return has;
}

void copies_drop(struct copies *copies, uint64_t hold_id)
{
	pthread_mutex_lock(&copies->lock);
	drop(copies, find_of_hold(copies, hold_id));
	pthread_mutex_unlock(&copies->lock);
}

void copies_drop_unmarked(struct copies *copies, const struct object_marks *marks)
{
	pthread_mutex_lock(&copies->lock);
	for (size_t i = copies->count; i--;)
		if (!object_is_marked(marks, copies->all[i].object))
			drop(copies, &copies->all[i]);
	pthread_mutex_unlock(&copies->lock);
}

struct table_usage copies_usage(struct copies *copies)
{
	struct table_usage usage;

	pthread_mutex_lock(&copies->lock);
	usage = copies->bytes;
	pthread_mutex_unlock(&copies->lock);
	return usage;
}
