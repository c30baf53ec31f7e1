// SPDX-License-Identifier: GPL-2.0
/* One perf ring for each CPU, merged by time. */
#include <bpf/libbpf.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/timerfd.h>

#include "base/token_bucket.h"
#include "host/access.h"
#include "host/host.h"
#include "maps/internal.h"
#include "perf/sideband.h"

/* Starting a process takes about 1 KiB. Large machines spread that work over smaller rings. */
#define RING_BYTES_IN_ALL (2U << 20)
#define RING_MIN_BYTES	  (64U << 10)
#define RING_MAX_BYTES	  (256U << 10)
#define RECORD_MAX_BYTES  (PATH_MAX + 256)

/*
 * A brief process's files can be pinned only while it lives, so each record wakes the reader. Once
 * a burst of such wake-ups is spent, they are spaced out.
 */
#define WAKE_BURST	 500
#define WAKE_INTERVAL_NS (20 * NS_PER_MS)

struct cpu_ring {
	/* Set once. It belongs to an event that only holds it, and so outlives hotplug. */
	struct perf_event_mmap_page *_Atomic page;
	int holder;
	int events[NR_TOPICS];
};

/* A ring that is being drained. */
struct ring_cursor {
	struct perf_event_mmap_page *page;
	uint64_t head;
	uint64_t tail;
	uint64_t time_ns; /* of the record at the tail */
};

struct sideband {
	int epoll; /* of the two below */
	int rings_epoll;
	int timer;
	bool is_resting;
	struct token_bucket wake_ups;
	int nr_cpus;
	size_t ring_bytes;
	size_t peak_bytes;
	uint64_t nr_overflows;
	struct ring_cursor *cursors;
	struct cpu_ring rings[];
};

static int poll_for(int epoll, int operation, int fd, uint32_t events)
{
	return epoll_ctl(epoll, operation, fd, &(struct epoll_event){ .events = events }) ? -errno :
											    0;
}

static int open_wakers(struct sideband *sideband)
{
	sideband->epoll = epoll_create1(EPOLL_CLOEXEC);
	sideband->rings_epoll = epoll_create1(EPOLL_CLOEXEC);
	sideband->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (sideband->epoll < 0 || sideband->rings_epoll < 0 || sideband->timer < 0)
		return -errno;
	return poll_for(sideband->epoll, EPOLL_CTL_ADD, sideband->rings_epoll, EPOLLIN) ?:
		       poll_for(sideband->epoll, EPOLL_CTL_ADD, sideband->timer, EPOLLIN);
}

int sideband_new(struct sideband **result)
{
	int nr_cpus = libbpf_num_possible_cpus();
	struct sideband *sideband;
	int err;

	if (nr_cpus <= 0)
		return nr_cpus ?: -ENODEV;
	sideband = calloc(1, sizeof(*sideband) + nr_cpus * sizeof(struct cpu_ring));
	if (!sideband)
		return -ENOMEM;
	sideband->nr_cpus = nr_cpus;
	sideband->ring_bytes = RING_MAX_BYTES;
	while (sideband->ring_bytes > RING_MIN_BYTES &&
	       sideband->ring_bytes * nr_cpus > RING_BYTES_IN_ALL)
		sideband->ring_bytes /= 2;
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		sideband->rings[cpu] = (struct cpu_ring){ .holder = -1, .events = { -1, -1 } };

	err = open_wakers(sideband);
	sideband->cursors = calloc(nr_cpus, sizeof(struct ring_cursor));
	if (!sideband->cursors)
		err = -ENOMEM;
	if (err) {
		sideband_free(sideband);
		return err;
	}
	*result = sideband;
	return 0;
}

void sideband_free(struct sideband *sideband)
{
	if (!sideband)
		return;
	for (int cpu = 0; cpu < sideband->nr_cpus; cpu++) {
		struct cpu_ring *ring = &sideband->rings[cpu];

		for (int topic = 0; topic < NR_TOPICS; topic++)
			close_cleanup(&ring->events[topic]);
		if (ring->page)
			munmap(ring->page, getpagesize() + sideband->ring_bytes);
		close_cleanup(&ring->holder);
	}
	close_cleanup(&sideband->epoll);
	close_cleanup(&sideband->rings_epoll);
	close_cleanup(&sideband->timer);
	free(sideband->cursors);
	free(sideband);
}

int sideband_fd(const struct sideband *sideband)
{
	return sideband->epoll;
}

static int map_ring(struct sideband *sideband, int cpu)
{
	int fd __cleanup(close) = host_access->open_sideband(cpu, NR_TOPICS);
	void *page;

	if (fd < 0)
		return fd;
	if (poll_for(sideband->rings_epoll, EPOLL_CTL_ADD, fd, EPOLLIN))
		return -errno;
	page = mmap(NULL, getpagesize() + sideband->ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
		    fd, 0);
	if (page == MAP_FAILED)
		return -errno;
	sideband->rings[cpu].holder = take_fd(&fd);
	sideband->rings[cpu].page = page;
	return 0;
}

static bool is_alive(int fd)
{
	uint64_t enabled_ns = 0;

	perf_clock_moved(fd, &enabled_ns);
	/* The second try is for a clock too coarse to move between two reads. */
	for (int i = 0; fd >= 0 && i < 2; i++, usleep(1))
		if (perf_clock_moved(fd, &enabled_ns))
			return true;
	return false;
}

/* Returns 1 if it had to open the event. */
static int listen_to(struct sideband *sideband, int cpu, enum topic topic)
{
	struct cpu_ring *ring = &sideband->rings[cpu];
	int fd __cleanup(close) = -1;
	int err;

	if (is_alive(ring->events[topic]))
		return 0;
	err = ring->page ? 0 : map_ring(sideband, cpu);
	fd = err ?: host_access->open_sideband(cpu, topic);
	if (fd < 0)
		return fd == -ENODEV ? 0 : fd;
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->holder))
		return -errno;
	close_cleanup(&ring->events[topic]);
	ring->events[topic] = take_fd(&fd);
	return 1;
}

int sideband_listen(struct sideband *sideband, bool processes)
{
	int nr_opened = 0;

	for (int cpu = 0; cpu < sideband->nr_cpus; cpu++) {
		int symbols = listen_to(sideband, cpu, TOPIC_SYMBOLS);
		int tasks = processes ? listen_to(sideband, cpu, TOPIC_PROCESSES) : 0;

		if (symbols < 0 || tasks < 0)
			return MIN(symbols, tasks);
		nr_opened += symbols || tasks;
	}
	return nr_opened;
}

/* Records are whole words, so a word never straddles the end of the ring. */
static const void *word_at(const struct ring_cursor *cursor, uint64_t position)
{
	const struct perf_event_mmap_page *page = cursor->page;

	return (const char *)page + page->data_offset + (position & (page->data_size - 1));
}

/*
 * As a rule that is the last word. But the kernel adds each listener's trailer to the size of a
 * KSYMBOL record, and does not take it off for the next, so there the time must be found from the front.
 */
static uint64_t position_of_time(const struct ring_cursor *cursor,
				 const struct perf_event_header *header)
{
	uint64_t last = cursor->tail + header->size - sizeof(uint64_t);
	uint64_t name = cursor->tail + sizeof(*header) + sizeof(struct ksymbol_body);

	if (header->type != PERF_RECORD_KSYMBOL)
		return last;
	while (name < last && !memchr(word_at(cursor, name), '\0', sizeof(uint64_t)))
		name += sizeof(uint64_t);
	return MIN(name + sizeof(uint64_t), last);
}

/* Whether the next record is due. */
static bool peek(struct ring_cursor *cursor, uint64_t until_ns)
{
	const struct perf_event_header *header = word_at(cursor, cursor->tail);

	if (cursor->tail >= cursor->head)
		return false;
	cursor->time_ns = *(const uint64_t *)word_at(cursor, position_of_time(cursor, header));
	return cursor->time_ns <= until_ns;
}

static void take_record(struct ring_cursor *cursor, sideband_fn take, void *context)
{
	const struct perf_event_header *header = word_at(cursor, cursor->tail);
	uint64_t copy[RECORD_MAX_BYTES / sizeof(uint64_t)];
	size_t size = header->size;

	if (size <= sizeof(copy)) {
		for (size_t done = 0; done < size; done += sizeof(uint64_t))
			memcpy((char *)copy + done, word_at(cursor, cursor->tail + done),
			       sizeof(uint64_t));
		take(context, (char *)copy, cursor->time_ns);
	}
	cursor->tail += size;
	__atomic_store_n(&cursor->page->data_tail, cursor->tail, __ATOMIC_RELEASE);
}

static void end_rest(struct sideband *sideband)
{
	uint64_t expiries;

	if (!sideband->is_resting || read(sideband->timer, &expiries, sizeof(expiries)) <= 0)
		return;
	poll_for(sideband->epoll, EPOLL_CTL_MOD, sideband->rings_epoll, EPOLLIN);
	sideband->is_resting = false;
}

static void pay_for_wake_up(struct sideband *sideband, uint64_t now_ns)
{
	const struct itimerspec rest = { .it_value.tv_nsec = WAKE_INTERVAL_NS };

	if (sideband->is_resting)
		return;
	bucket_spend(&sideband->wake_ups, now_ns, WAKE_INTERVAL_NS);
	if (!bucket_is_empty(&sideband->wake_ups, now_ns, WAKE_BURST * WAKE_INTERVAL_NS))
		return;
	timerfd_settime(sideband->timer, 0, &rest, NULL);
	poll_for(sideband->epoll, EPOLL_CTL_MOD, sideband->rings_epoll, 0);
	sideband->is_resting = true;
}

/*
 * A record is complete before anything that depends on it begins. So with @until_ns taken before
 * the heads are read, no record is handed over ahead of its cause on another CPU.
 */
bool sideband_drain(struct sideband *sideband, uint64_t until_ns, sideband_fn take, void *context)
{
	struct ring_cursor *cursors = sideband->cursors;
	bool was_full = false;
	size_t count = 0;

	end_rest(sideband);
	for (int cpu = 0; cpu < sideband->nr_cpus; cpu++) {
		struct ring_cursor *cursor = &cursors[count];

		cursor->page = sideband->rings[cpu].page;
		if (!cursor->page)
			continue;
		cursor->head = __atomic_load_n(&cursor->page->data_head, __ATOMIC_ACQUIRE);
		cursor->tail = cursor->page->data_tail;
		/* PERF_RECORD_LOST comes only with the CPU's next record, which may be never. */
		was_full |= cursor->head - cursor->tail + RECORD_MAX_BYTES > sideband->ring_bytes;
		sideband->peak_bytes = MAX(sideband->peak_bytes, cursor->head - cursor->tail);
		count += peek(cursor, until_ns);
	}
	if (count)
		pay_for_wake_up(sideband, until_ns);

	while (count) {
		struct ring_cursor *oldest = cursors;

		for (size_t i = 1; i < count; i++)
			if (cursors[i].time_ns < oldest->time_ns)
				oldest = &cursors[i];
		take_record(oldest, take, context);
		if (!peek(oldest, until_ns))
			*oldest = cursors[--count];
	}
	sideband->nr_overflows += was_full;
	return was_full;
}

struct table_usage sideband_usage(const struct sideband *sideband)
{
	return (struct table_usage){ "mapping_ring_bytes", sideband->peak_bytes,
				     sideband->ring_bytes, sideband->nr_overflows };
}
