// SPDX-License-Identifier: GPL-2.0
/*
 * Pins. One keeps its file system busy, so it lasts little longer than the processes that do the
 * same, unless a snapshot touched the file. The lock is never held across a file operation.
 */
#include <pthread.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "symbolise/files.h"
#include "symbolise/pins.h"

#define NR_BUCKETS 1024

struct pin {
	struct sighting sighting; /* the latest */
	int fd;
	bool is_wanted;	 /* and so in the queue */
	bool is_certain; /* it came from a mapping, and not from a path */
	bool is_only_copy;
	uint64_t seen_ns;
	uint64_t used_ns;
	LIST_ENTRY(pin) in_bucket;
	STAILQ_ENTRY(pin) in_queue;
};

struct pins {
	struct attachment attachment;
	struct objects *objects;
	pthread_mutex_t lock;
	size_t count;
	size_t limit;
	uint64_t overflowed;
	uint64_t stale_ns; /* of the last release */
	STAILQ_HEAD(, pin) queue;
	LIST_HEAD(, pin) buckets[NR_BUCKETS];
};

static void free_chain(struct pin *pin)
{
	while (pin) {
		struct pin *next = LIST_NEXT(pin, in_bucket);

		close_cleanup(&pin->fd);
		free(pin);
		pin = next;
	}
}

static void free_pins(struct attachment *attachment)
{
	struct pins *pins = (struct pins *)attachment;

	for (size_t i = 0; i < NR_BUCKETS; i++)
		free_chain(LIST_FIRST(&pins->buckets[i]));
	free(pins);
}

struct pins *pins_of(struct objects *objects)
{
	struct pins *pins = (struct pins *)objects_attachment(objects);
	struct rlimit descriptors = {};

	if (pins)
		return pins;
	pins = calloc(1, sizeof(*pins));
	if (!pins)
		return NULL;
	getrlimit(RLIMIT_NOFILE, &descriptors);
	pins->attachment.free = free_pins;
	pins->objects = objects;
	pins->limit = MIN(PINS_MAX, descriptors.rlim_cur / 2);
	pthread_mutex_init(&pins->lock, NULL);
	STAILQ_INIT(&pins->queue);
	objects_attach(objects, &pins->attachment);
	return pins;
}

static struct pin *find_pin(const struct pins *pins, uint32_t object)
{
	struct pin *pin = LIST_FIRST(&pins->buckets[object % NR_BUCKETS]);

	while (pin && pin->sighting.mapping.object != object)
		pin = LIST_NEXT(pin, in_bucket);
	return pin;
}

/* The last quarter is kept for files that snapshots have touched. */
static struct pin *add_pin(struct pins *pins, const struct sighting *sighting)
{
	struct pin *pin;

	if (pins->count >= (sighting->was_used ? pins->limit : pins->limit / 4 * 3)) {
		pins->overflowed += sighting->is_new || sighting->was_used;
		return NULL;
	}
	pin = calloc(1, sizeof(*pin));
	if (!pin)
		return NULL;
	pin->sighting = *sighting;
	pin->fd = -1;
	LIST_INSERT_HEAD(&pins->buckets[sighting->mapping.object % NR_BUCKETS], pin, in_bucket);
	pins->count++;
	return pin;
}

bool pins_note(struct pins *pins, const struct sighting *sighting, uint64_t now_ns)
{
	const struct object *object = objects_get(pins->objects, sighting->mapping.object);
	bool wanted = false;
	struct pin *pin;

	if (object->kind != OBJECT_FILE || (sighting->is_gone && !sighting->was_used))
		return false;
	pthread_mutex_lock(&pins->lock);
	pin = find_pin(pins, object->id) ?: add_pin(pins, sighting);
	if (pin) {
		if (!sighting->is_gone) {
			pin->sighting = *sighting;
			pin->seen_ns = now_ns;
		}
		if (sighting->was_used)
			pin->used_ns = now_ns;
		/* Without a build ID, each new mapping may be of new contents. */
		wanted = !pin->is_certain ? sighting->is_new || sighting->was_used :
					    sighting->is_new && !object->build_id_size;
		if (wanted && !pin->is_wanted)
			STAILQ_INSERT_TAIL(&pins->queue, pin, in_queue);
		pin->is_wanted |= wanted;
	}
	pthread_mutex_unlock(&pins->lock);
	return wanted;
}

static uint64_t to_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_SEC + time.tv_nsec;
}

/*
 * Checks a file that has no build ID to go by. Device numbers are no use: on btrfs and overlayfs
 * stat() gives others than a mapping has. Returns -ESTALE if the contents may have changed.
 */
static int check_file(int fd, const struct object *object)
{
	struct timespec now;
	struct stat status;
	uint64_t changed_ns;

	if (fd < 0 || object->build_id_size)
		return MIN(fd, 0);
	if (fstat(fd, &status) || status.st_ino != object->inode)
		return -ENOENT;
	/* Deleting a file changes its ctime and nothing in it. */
	changed_ns = to_ns(status.st_nlink ? status.st_ctim : status.st_mtim);
	clock_gettime(CLOCK_REALTIME, &now);
	return changed_ns > object->mapped_at_ns && changed_ns <= to_ns(now) ? -ESTALE : 0;
}

static int checked(int fd, const struct object *object)
{
	int err = check_file(fd, object);

	if (err)
		close_cleanup(&fd);
	return err ?: fd;
}

static int open_by_mapping(const struct sighting *sighting, const struct object *object)
{
	const struct mapping *mapping = &sighting->mapping;

	return checked(open_mapped(sighting->pids[0], mapping->start, mapping->end), object);
}

/* A process that has already gone most likely shared its root with its parent. */
static int open_by_path(const struct sighting *sighting, const struct object *object)
{
	for (size_t i = 0; i < ARRAY_SIZE(sighting->pids) && sighting->pids[i]; i++) {
		int fd = checked(open_regular(sighting->pids[i], object->name), object);

		if (fd >= 0 || fd == -ESTALE)
			return fd;
	}
	return checked(open_regular(0, object->name), object);
}

/* Only pins_work() frees a pin or changes its descriptor, so it may read them unlocked. */
static int fill_pin(struct pins *pins, struct pin *pin, const struct sighting *sighting)
{
	const struct object *object = objects_get(pins->objects, sighting->mapping.object);
	int old = pin->fd, fd;
	bool is_certain;

	if (check_file(pin->fd, object) == -ESTALE)
		return -ESTALE;
	fd = open_by_mapping(sighting, object);
	is_certain = fd >= 0;
	if (fd < 0 && fd != -ESTALE && pin->fd < 0)
		fd = open_by_path(sighting, object);
	if (fd < 0)
		return fd;

	pthread_mutex_lock(&pins->lock);
	pin->fd = fd;
	pin->is_certain = is_certain;
	pthread_mutex_unlock(&pins->lock);
	close_cleanup(&old);
	return 0;
}

static struct pin *next_wanted(struct pins *pins, struct sighting *sighting)
{
	struct pin *pin;

	pthread_mutex_lock(&pins->lock);
	pin = STAILQ_FIRST(&pins->queue);
	if (pin) {
		STAILQ_REMOVE_HEAD(&pins->queue, in_queue);
		pin->is_wanted = false;
		*sighting = pin->sighting;
	}
	pthread_mutex_unlock(&pins->lock);
	return pin;
}

static bool is_at_its_path(const struct pin *pin, const struct object *object)
{
	int fd __cleanup(close) = open_regular(0, object->name);
	struct stat pinned, named;

	return fd >= 0 && !fstat(pin->fd, &pinned) && !fstat(fd, &named) &&
	       pinned.st_dev == named.st_dev && pinned.st_ino == named.st_ino;
}

static bool has_lapsed(const struct pin *pin, uint64_t stale_ns)
{
	uint64_t grace_ns = pin->is_only_copy ? PIN_ONLY_COPY_NS : PIN_USED_NS;

	return !pin->is_wanted && pin->seen_ns < stale_ns &&
	       (!pin->used_ns || MAX(pin->used_ns, pin->seen_ns) + grace_ns < stale_ns);
}

static void release_bucket(struct pins *pins, size_t bucket, uint64_t stale_ns)
{
	struct pin *pin, *next;

	pthread_mutex_lock(&pins->lock);
	for (pin = LIST_FIRST(&pins->buckets[bucket]); pin; pin = next) {
		const struct object *object =
			objects_get(pins->objects, pin->sighting.mapping.object);

		if (has_lapsed(pin, stale_ns) && pin->used_ns && !pin->is_only_copy) {
			pthread_mutex_unlock(&pins->lock);
			pin->is_only_copy = pin->fd >= 0 && !is_at_its_path(pin, object);
			pthread_mutex_lock(&pins->lock);
		}
		next = LIST_NEXT(pin, in_bucket);
		if (!has_lapsed(pin, stale_ns))
			continue;
		LIST_REMOVE(pin, in_bucket);
		pins->count--;
		pthread_mutex_unlock(&pins->lock);
		close_cleanup(&pin->fd);
		free(pin);
		pthread_mutex_lock(&pins->lock);
	}
	pthread_mutex_unlock(&pins->lock);
}

uint32_t pins_work(struct pins *pins, uint64_t stale_ns)
{
	struct sighting sighting;
	struct pin *pin;

	while ((pin = next_wanted(pins, &sighting))) {
		if (fill_pin(pins, pin, &sighting) == -ESTALE) {
			objects_spoil(pins->objects, sighting.mapping.object);
			return sighting.pids[0];
		}
	}
	if (stale_ns == pins->stale_ns)
		return 0;
	pins->stale_ns = stale_ns;
	for (size_t i = 0; i < NR_BUCKETS; i++)
		release_bucket(pins, i, stale_ns);
	return 0;
}

int pins_open(const struct objects *objects, const struct object *object, uint32_t *pid)
{
	struct pins *pins = (struct pins *)objects_attachment(objects);
	struct sighting sighting = {};
	const struct pin *pin;
	int fd = -1;

	if (pins) {
		pthread_mutex_lock(&pins->lock);
		pin = find_pin(pins, object->id);
		if (pin) {
			sighting = pin->sighting;
			fd = fcntl(pin->fd, F_DUPFD_CLOEXEC, 0);
		}
		pthread_mutex_unlock(&pins->lock);
	}
	*pid = sighting.pids[0];
	if (fd >= 0)
		return checked(fd, object);
	fd = open_by_mapping(&sighting, object);
	return fd >= 0 || fd == -ESTALE ? fd : open_by_path(&sighting, object);
}

void pins_doubt(const struct objects *objects, const struct object *object)
{
	struct pins *pins = (struct pins *)objects_attachment(objects);
	struct pin *pin;

	if (!pins)
		return;
	pthread_mutex_lock(&pins->lock);
	pin = find_pin(pins, object->id);
	if (pin)
		pin->is_certain = false;
	pthread_mutex_unlock(&pins->lock);
}

struct table_usage pins_usage(struct pins *pins)
{
	struct table_usage usage = { .name = "pinned_files", .limit = PINS_MAX };

	if (!pins)
		return usage;
	pthread_mutex_lock(&pins->lock);
	usage = (struct table_usage){ usage.name, pins->count, pins->limit, pins->overflowed };
	pthread_mutex_unlock(&pins->lock);
	return usage;
}
