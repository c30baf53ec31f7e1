// SPDX-License-Identifier: GPL-2.0
/* Pins. The lock is never held across a file operation. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/queue.h>
#include <sys/resource.h>

#include "base/index.h"
#include "pins/internal.h"
#include "pins/pins.h"

#define NR_PID_CLASSES 1024
/* The kernel does not report dlclose(), so a pin is checked, the more rarely the older it is. */
#define FIRST_CHECK_NS (250 * NS_PER_MS)
#define MAX_CHECK_NS   (10 * NS_PER_SEC)

struct pin {
	uint32_t object;
	struct process_mapping seen;   /* the latest */
	struct process_mapping holder; /* the one that it was opened through */
	int fd;
	uint64_t hold_id;
	bool is_wanted;	 /* and so in the queue */
	bool is_certain; /* it came from a mapping, and not from a path */
	bool was_used;
	bool has_ended;
	uint64_t since_ns;
	uint64_t due_ns; /* of its next check, or of its end */
	LIST_ENTRY(pin) in_all;
	STAILQ_ENTRY(pin) in_queue;
};

struct pins {
	struct attachment attachment;
	struct objects *objects;
	struct copies *copies;
	uint64_t last_hold;
	pthread_mutex_t lock;
	struct table_usage usage;
	uint64_t due_ns;
	uint16_t nr_held[NR_PID_CLASSES]; /* by the holders' pids, since most processes hold none */
	STAILQ_HEAD(, pin) queue;
	LIST_HEAD(, pin) all;
	htab_t by_object;
};

static void free_pin(struct pin *pin)
{
	close_cleanup(&pin->fd);
	free(pin);
}

static void free_pins(struct attachment *attachment)
{
	struct pins *pins = (struct pins *)attachment;

	for (struct pin *pin = LIST_FIRST(&pins->all), *next; pin; pin = next) {
		next = LIST_NEXT(pin, in_all);
		free_pin(pin);
	}
	index_free(pins->by_object);
	copies_free(pins->copies);
	free(pins);
}

static struct pins *attached_to(const struct objects *objects)
{
	return (struct pins *)objects_attachment(objects);
}

struct pins *pins_of(struct objects *objects, size_t copy_bytes)
{
	struct rlimit descriptors = {};
	struct pins *pins;

	if (attached_to(objects))
		return attached_to(objects);
	getrlimit(RLIMIT_NOFILE, &descriptors);
	pins = calloc(1, sizeof(*pins));
	if (!pins)
		return NULL;
	pins->copies = copies_new(copy_bytes, descriptors.rlim_cur / 8);
	pins->by_object = index_new(index_hash, index_equal);
	if (!pins->copies || !pins->by_object) {
		free_pins(&pins->attachment);
		return NULL;
	}
	pins->attachment.free = free_pins;
	pins->objects = objects;
	pins->usage.limit = MIN(PINS_MAX, descriptors.rlim_cur / 2);
	pthread_mutex_init(&pins->lock, NULL);
	STAILQ_INIT(&pins->queue);
	objects_attach(objects, &pins->attachment);
	return pins;
}

static struct pin *find_pin(const struct pins *pins, uint32_t object)
{
	return htab_find(pins->by_object, &object);
}

static void set_due(struct pins *pins, struct pin *pin, uint64_t due_ns)
{
	pin->due_ns = due_ns;
	pins->due_ns = MIN(pins->due_ns, due_ns);
}

static void set_holder(struct pins *pins, struct pin *pin, const struct process_mapping *seen)
{
	pins->nr_held[pin->holder.pids[0] % NR_PID_CLASSES] -= !!pin->holder.pids[0];
	pin->holder = *seen;
	pins->nr_held[pin->holder.pids[0] % NR_PID_CLASSES] += !!pin->holder.pids[0];
}

/* The last quarter is kept for files that snapshots have touched. */
static struct pin *add_pin(struct pins *pins, const struct process_mapping *seen)
{
	struct pin *pin __cleanup(free) = NULL;
	struct table_usage *usage = &pins->usage;

	if (usage->used >= (seen->was_used ? usage->limit : usage->limit / 4 * 3)) {
		usage->overflow += seen->is_new || seen->was_used;
		return NULL;
	}
	pin = malloc(sizeof(*pin));
	if (!pin)
		return NULL;
	*pin = (struct pin){ .object = seen->mapping.object, .seen = *seen, .fd = -1 };
	if (index_add(pins->by_object, pin))
		return NULL;
	LIST_INSERT_HEAD(&pins->all, pin, in_all);
	usage->used++;
	return take_ptr(pin);
}

static bool needs_opening(const struct pin *pin, const struct process_mapping *seen,
			  const struct object *object)
{
	if (pin->fd < 0)
		return !pin->since_ns || seen->is_new || seen->was_used;
	/* Without a build ID, each new mapping may be of new contents. */
	return seen->is_new && (!pin->is_certain || pin->has_ended || !object->build_id_size);
}

bool pins_note(struct pins *pins, const struct process_mapping *seen, uint64_t now_ns)
{
	const struct object *object = objects_get(pins->objects, seen->mapping.object);
	bool wanted = false;
	struct pin *pin;

	if (object->kind != OBJECT_FILE)
		return false;
	pthread_mutex_lock(&pins->lock);
	pin = find_pin(pins, object->id) ?: add_pin(pins, seen);
	if (pin) {
		wanted = needs_opening(pin, seen, object);
		if (wanted || !pin->is_wanted)
			pin->seen = *seen;
		if (wanted && !pin->is_wanted)
			STAILQ_INSERT_TAIL(&pins->queue, pin, in_queue);
		pin->is_wanted |= wanted;
		pin->was_used |= seen->was_used;
		pin->since_ns = pin->since_ns ?: now_ns;
	}
	pthread_mutex_unlock(&pins->lock);
	return wanted;
}

void pins_note_end(struct pins *pins, uint32_t pid, uint64_t time_ns)
{
	struct pin *pin;

	pthread_mutex_lock(&pins->lock);
	if (pins->nr_held[pid % NR_PID_CLASSES]) {
		LIST_FOREACH(pin, &pins->all, in_all) {
			if (pin->holder.pids[0] != pid || pin->has_ended)
				continue;
			pin->has_ended = true;
			set_due(pins, pin, time_ns);
		}
	}
	pthread_mutex_unlock(&pins->lock);
}

uint64_t pins_due_ns(struct pins *pins)
{
	uint64_t due_ns;

	pthread_mutex_lock(&pins->lock);
	due_ns = pins->due_ns;
	pthread_mutex_unlock(&pins->lock);
	return due_ns;
}

/* Takes the next that is wanted. Its holder is set first, so that no note of that one's end is lost. */
static struct pin *next_wanted(struct pins *pins, struct process_mapping *seen, bool *replaces)
{
	struct pin *pin;

	pthread_mutex_lock(&pins->lock);
	pin = STAILQ_FIRST(&pins->queue);
	if (pin) {
		STAILQ_REMOVE_HEAD(&pins->queue, in_queue);
		pin->is_wanted = false;
		*seen = pin->seen;
		*replaces = !pin->is_certain || pin->has_ended;
	}
	if (pin && *replaces) {
		set_holder(pins, pin, seen);
		pin->has_ended = false;
	}
	pthread_mutex_unlock(&pins->lock);
	return pin;
}

/* Only a file that is known to be mapped stays. Any other waits just for the snapshots to be read. */
static void settle(struct pins *pins, struct pin *pin, int fd, bool is_mapped)
{
	uint64_t now_ns = monotonic_ns();
	int old = -1;

	pthread_mutex_lock(&pins->lock);
	if (fd >= 0) {
		old = pin->fd;
		pin->fd = fd;
		pin->is_certain = is_mapped;
		pin->hold_id = ++pins->last_hold;
		pin->since_ns = now_ns;
	}
	pin->has_ended |= !is_mapped;
	if (!pin->has_ended)
		set_due(pins, pin, now_ns + FIRST_CHECK_NS);
	else
		set_due(pins, pin, fd >= 0 || !pin->due_ns ? now_ns : MIN(pin->due_ns, now_ns));
	pthread_mutex_unlock(&pins->lock);
	close_cleanup(&old);
}

/* Only pins_work() frees a pin or changes its descriptor, so it may read that unlocked. */
static int fill_pin(struct pins *pins, struct pin *pin, const struct process_mapping *seen,
		    bool replaces)
{
	const struct object *object = objects_get(pins->objects, seen->mapping.object);
	int fd = mapped_file_check(pin->fd, object) == -ESTALE ? -ESTALE :
								 open_by_mapping(seen, object);
	bool is_mapped = fd >= 0;

	if (fd < 0 && fd != -ESTALE && pin->fd < 0 && (seen->is_new || seen->was_used))
		fd = open_by_path(seen, object);
	if (replaces)
		settle(pins, pin, fd, is_mapped);
	else
		close_cleanup(&fd);
	return MIN(fd, 0);
}

/* With the lock held, which it lets go of meanwhile. */
static void check_pin(struct pins *pins, struct pin *pin)
{
	struct process_mapping holder = pin->holder;
	uint64_t now_ns;
	bool is_mapped;

	pthread_mutex_unlock(&pins->lock);
	is_mapped = is_still_mapped(pin->fd, &holder);
	now_ns = monotonic_ns();
	pthread_mutex_lock(&pins->lock);
	if (pin->has_ended)
		return;
	pin->has_ended = !is_mapped;
	pin->due_ns = now_ns + (is_mapped ? MIN(now_ns - pin->since_ns, MAX_CHECK_NS) : 0);
}

/* The same. The pin stays in the table meanwhile, which keeps its object. */
static void copy_pinned(struct pins *pins, struct pin *pin)
{
	const struct object *object = objects_get(pins->objects, pin->object);
	struct original original = { object, pin->fd, ++pins->last_hold,
				     .is_certain = pin->is_certain };

	pthread_mutex_unlock(&pins->lock);
	if (copies_lack(pins->copies, object, original.is_certain)) {
		original.is_at_path = is_at_its_path(pin->fd, object);
		copies_add(pins->copies, &original);
		if (mapped_file_check(pin->fd, object))
			copies_drop(pins->copies, original.hold_id);
	}
	pthread_mutex_lock(&pins->lock);
}

static void tend_pin(struct pins *pins, struct pin *pin, uint64_t read_ns)
{
	if (pin->due_ns <= read_ns && !pin->has_ended && !pin->is_wanted)
		check_pin(pins, pin);
	if (pin->due_ns <= read_ns && pin->has_ended && pin->was_used && pin->fd >= 0)
		copy_pinned(pins, pin);
	if (pin->due_ns > read_ns || !pin->has_ended || pin->is_wanted) {
		set_due(pins, pin, pin->due_ns);
		return;
	}
	set_holder(pins, pin, &(struct process_mapping){});
	LIST_REMOVE(pin, in_all);
	htab_remove_elt(pins->by_object, pin);
	pins->usage.used--;
	pthread_mutex_unlock(&pins->lock);
	free_pin(pin);
	pthread_mutex_lock(&pins->lock);
}

uint32_t pins_work(struct pins *pins, uint64_t read_ns)
{
	struct process_mapping seen;
	struct pin *pin, *next;
	bool replaces;

	while ((pin = next_wanted(pins, &seen, &replaces))) {
		if (fill_pin(pins, pin, &seen, replaces) == -ESTALE) {
			objects_spoil(pins->objects, seen.mapping.object);
			return seen.pids[0];
		}
	}
	pthread_mutex_lock(&pins->lock);
	if (pins->due_ns <= read_ns) {
		pins->due_ns = UINT64_MAX;
		for (pin = LIST_FIRST(&pins->all); pin; pin = next) {
			next = LIST_NEXT(pin, in_all);
			tend_pin(pins, pin, read_ns);
		}
	}
	pthread_mutex_unlock(&pins->lock);
	return 0;
}

/* Gives the latest seen too, if there is a pin. */
static struct held_file open_pinned(struct pins *pins, const struct object *object,
				    struct process_mapping *seen)
{
	struct held_file held = { .fd = -ENOENT };
	const struct pin *pin;

	pthread_mutex_lock(&pins->lock);
	pin = find_pin(pins, object->id);
	if (pin) {
		*seen = pin->seen;
		held = (struct held_file){ fcntl(pin->fd, F_DUPFD_CLOEXEC, 0), pin->hold_id,
					   false };
	}
	pthread_mutex_unlock(&pins->lock);
	return held;
}

struct held_file pins_open(const struct objects *objects, const struct object *object,
			   uint32_t *pid)
{
	struct pins *pins = attached_to(objects);
	struct held_file held = { .fd = -ENOENT };
	struct process_mapping seen = {};

	if (pins)
		held = open_pinned(pins, object, &seen);
	*pid = seen.pids[0];
	if (held.fd >= 0 && mapped_file_check(held.fd, object))
		close(take_fd(&held.fd));
	if (held.fd < 0 && pins)
		held = copies_open(pins->copies, object, true);
	if (held.fd >= 0)
		return held;
	held = (struct held_file){ .fd = open_by_mapping(&seen, object) };
	if (held.fd < 0 && held.fd != -ESTALE)
		held.fd = open_by_path(&seen, object);
	return held;
}

struct held_file pins_open_copy(const struct objects *objects, const struct object *object)
{
	struct pins *pins = attached_to(objects);

	return pins ? copies_open(pins->copies, object, false) :
		      (struct held_file){ .fd = -ENOENT };
}

void pins_doubt(const struct objects *objects, const struct object *object, uint64_t hold_id)
{
	struct pins *pins = attached_to(objects);
	struct pin *pin;

	if (!hold_id)
		return;
	copies_drop(pins->copies, hold_id);
	pthread_mutex_lock(&pins->lock);
	pin = find_pin(pins, object->id);
	if (pin && pin->hold_id == hold_id)
		pin->is_certain = false;
	pthread_mutex_unlock(&pins->lock);
}

bool pins_hold_lasts(const struct objects *objects, uint32_t object, uint64_t hold_id)
{
	struct pins *pins = attached_to(objects);
	const struct pin *pin;
	bool lasts;

	pthread_mutex_lock(&pins->lock);
	pin = find_pin(pins, object);
	lasts = pin && pin->hold_id == hold_id;
	pthread_mutex_unlock(&pins->lock);
	return lasts || copies_have(pins->copies, hold_id);
}

void pins_mark_objects(const struct objects *objects, struct object_marks *marks)
{
	struct pins *pins = attached_to(objects);
	struct pin *pin;

	if (!pins)
		return;
	pthread_mutex_lock(&pins->lock);
	LIST_FOREACH(pin, &pins->all, in_all)
		object_mark(marks, pin->object);
	pthread_mutex_unlock(&pins->lock);
	copies_drop_unmarked(pins->copies, marks);
}

void pins_usage(struct pins *pins, struct table_usage usage[PINS_NR_TABLES])
{
	usage[0] = (struct table_usage){ .limit = PINS_MAX };
	usage[1] = (struct table_usage){};
	if (pins) {
		pthread_mutex_lock(&pins->lock);
		usage[0] = pins->usage;
		pthread_mutex_unlock(&pins->lock);
		usage[1] = copies_usage(pins->copies);
	}
	usage[0].name = "pinned_files";
	usage[1].name = "copied_file_bytes";
}
