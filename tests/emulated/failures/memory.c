// SPDX-License-Identifier: GPL-2.0
/* Mappings. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "failures.h"

static char *map_anonymous(size_t size)
{
	char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(start);
	return start;
}

static void make_file(void)
{
	create_file("file");
}

static long mmap_read_only_file(bool bad)
{
	int fd = must(open("file", bad ? O_RDONLY : O_RDWR));
	void *start = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (start != MAP_FAILED)
		must(munmap(start, getpagesize()));
	must(close(fd));
	return (long)start;
}

/* The first of two pages cannot grow in place, as the second is in its way. */
static long mremap_no_room(bool bad)
{
	size_t page = getpagesize();
	char *start = map_anonymous(2 * page), *grown;

	*start = 1;
	must(mprotect(start + page, page, PROT_NONE));
	grown = mremap(start, page, 2 * page, bad ? 0 : MREMAP_MAYMOVE);
	if (grown != MAP_FAILED)
		must(munmap(grown, 2 * page));
	must(munmap(start, 2 * page));
	return (long)grown;
}

static long mprotect_read_only_file(bool bad)
{
	int fd = must(open("file", bad ? O_RDONLY : O_RDWR));
	void *start = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	long result;

	must(start);
	result = mprotect(start, getpagesize(), PROT_READ | PROT_WRITE);
	must(munmap(start, getpagesize()));
	must(close(fd));
	return result;
}

#define LOCK_LIMIT 65536UL

static void limit_locking(void)
{
	must(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ LOCK_LIMIT, LOCK_LIMIT }));
	become_nobody();
}

static long mlock_over_limit(bool bad)
{
	size_t size = bad ? 2 * LOCK_LIMIT : LOCK_LIMIT;
	char *start = map_anonymous(size);
	long result = mlock(start, size);

	must(munmap(start, size));
	return result;
}

const struct failure memory_failures[] = {
	{ "mmap_read_only_file", EACCES, make_file, mmap_read_only_file },
	{ "mremap_no_room", ENOMEM, NULL, mremap_no_room },
	{ "mprotect_read_only_file", EACCES, make_file, mprotect_read_only_file },
	{ "mlock_over_limit", ENOMEM, limit_locking, mlock_over_limit },
	{},
};
