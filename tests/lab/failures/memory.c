// SPDX-License-Identifier: GPL-2.0
/* Mappings. */
#include <fcntl.h>
#include <sys/mman.h>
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

const struct failure memory_failures[] = {
	{ "mmap_read_only_file", EACCES, make_file, mmap_read_only_file },
	{ "mremap_no_room", ENOMEM, NULL, mremap_no_room },
	{},
};
