// SPDX-License-Identifier: GPL-2.0
/*
 * A library to preload. It makes one allocation fail, the first that has not failed before, and at
 * exit it lists the blocks that were never freed. LeakSanitizer cannot look into a confined process.
 *
 * Threads and processes allocate in no fixed order, so an allocation is known by its site, which is
 * its caller and the program's own frames above that, and by how many came from there before it.
 * The file $SCARCITY is the ledger. The test writes its first four words, to start a round.
 */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_FRAMES 64
#define MAX_SITES  (1 << 14)
#define STORY_SIZE 256

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void __libc_free(void *memory);
void __libc_freeres(void);

struct site {
	_Atomic uint64_t key;
	uint32_t number; /* in order of discovery */
	uint32_t round;
	uint32_t seen; /* in that round */
	uint32_t failed;
	char story[STORY_SIZE]; /* its frames, as FILE+OFFSET */
};

struct ledger {
	uint32_t round;
	uint32_t per_site;	   /* how many of a site's allocations are to fail, in turn */
	uint32_t stride;	   /* only every so many sites have any */
	_Atomic uint32_t is_armed; /* until one has */
	char story[STORY_SIZE];	   /* of that one */
	_Atomic uint32_t nr_sites;
	struct site sites[MAX_SITES];
};

struct block {
	void *memory;
	const struct site *site;
};

static struct ledger *ledger;
static void *blocks;
static pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;
static __thread bool is_inside __attribute__((tls_model("initial-exec")));

static void __attribute__((constructor)) open_ledger(void)
{
	int fd = open(getenv("SCARCITY") ?: "", O_RDWR);
	void *frame;

	/* Its first call loads the unwinder. */
	backtrace(&frame, 1);
	if (fd < 0 || ftruncate(fd, sizeof(*ledger)))
		abort();
	ledger = mmap(NULL, sizeof(*ledger), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
}

/* Returns the site's key, and writes its story if @size is not 0. */
static uint64_t trace(const void *caller, char *story, size_t size)
{
	void *frames[MAX_FRAMES];
	int count = backtrace(frames, MAX_FRAMES);
	struct dl_find_object found;
	uint64_t key = 1;
	size_t used = 0;

	for (int i = 0; i < count; i++) {
		const char *file;
		size_t offset;

		if (_dl_find_object(frames[i], &found))
			continue;
		file = found.dlfo_link_map->l_name;
		if (*file && frames[i] != caller)
			continue;
		offset = (char *)frames[i] - (char *)found.dlfo_map_start - 1;
		key = (key ^ offset) * 0x9e3779b97f4a7c15 + 1;
		if (used < size)
			used += snprintf(story + used, size - used, "%s+%#zx ", basename(file),
					 offset);
	}
	return key;
}

static struct site *find_site(const void *caller)
{
	uint64_t key = trace(caller, NULL, 0);

	for (uint64_t i = key >> 32;; i++) {
		struct site *site = &ledger->sites[i % MAX_SITES];
		uint64_t held = 0;

		if (atomic_compare_exchange_strong(&site->key, &held, key)) {
			site->number = ledger->nr_sites++;
			trace(caller, site->story, sizeof(site->story));
		}
		if (!held || held == key)
			return site;
	}
}

static bool is_due(struct site *site)
{
	if (site->round != ledger->round)
		site->seen = 0;
	site->round = ledger->round;
	return site->seen++ >= site->failed && site->failed < ledger->per_site &&
	       site->number % ledger->stride == 0 && atomic_exchange(&ledger->is_armed, 0);
}

/* Sets @result, unless the allocation is not the program's. */
static bool must_fail(const void *caller, const struct site **result)
{
	struct site *site;

	*result = NULL;
	if (!ledger || is_inside)
		return false;
	is_inside = true;
	*result = site = find_site(caller);
	is_inside = false;
	if (!is_due(site))
		return false;
	site->failed++;
	memcpy(ledger->story, site->story, STORY_SIZE);
	errno = ENOMEM;
	return true;
}

static int by_address(const void *left, const void *right)
{
	const struct block *a = left, *b = right;

	return (a->memory > b->memory) - (a->memory < b->memory);
}

static void *remember(void *memory, const struct site *site)
{
	struct block *block = memory && site ? __libc_malloc(sizeof(*block)) : NULL;

	if (!block)
		return memory;
	*block = (struct block){ memory, site };
	is_inside = true;
	pthread_mutex_lock(&blocks_lock);
	tsearch(block, &blocks, by_address);
	pthread_mutex_unlock(&blocks_lock);
	is_inside = false;
	return memory;
}

static void forget(void *memory)
{
	struct block **found, *block;

	if (!memory || is_inside)
		return;
	is_inside = true;
	pthread_mutex_lock(&blocks_lock);
	found = tfind(&(struct block){ .memory = memory }, &blocks, by_address);
	block = found ? *found : NULL;
	if (block)
		tdelete(block, &blocks, by_address);
	pthread_mutex_unlock(&blocks_lock);
	is_inside = false;
	__libc_free(block);
}

void *malloc(size_t size)
{
	const struct site *site;

	if (must_fail(__builtin_return_address(0), &site))
		return NULL;
	return remember(__libc_malloc(size), site);
}

void *calloc(size_t count, size_t size)
{
	const struct site *site;

	if (must_fail(__builtin_return_address(0), &site))
		return NULL;
	return remember(__libc_calloc(count, size), site);
}

void *realloc(void *old, size_t size)
{
	const struct site *site;

	if (must_fail(__builtin_return_address(0), &site))
		return NULL;
	forget(old);
	return remember(__libc_realloc(old, size), site);
}

void free(void *memory)
{
	forget(memory);
	__libc_free(memory);
}

static void print_leak(const void *node, VISIT visit, int depth __attribute__((unused)))
{
	const struct block *block = *(const struct block *const *)node;

	if (visit == postorder || visit == leaf)
		dprintf(STDERR_FILENO, "leak: %s\n", block->site->story);
}

static void __attribute__((destructor)) list_leaks(void)
{
	/* glibc's own caches, as valgrind has it release them. */
	__libc_freeres();
	is_inside = true;
	twalk(blocks, print_leak);
}
