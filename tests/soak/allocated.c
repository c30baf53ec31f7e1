// SPDX-License-Identifier: GPL-2.0
/*
 * A library to preload. brbed's processes trim their heaps at the end of each reload, and this has
 * them log then how many bytes they have allocated.
 */
#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

int malloc_trim(size_t pad)
{
	int (*trim)(size_t) = dlsym(RTLD_NEXT, "malloc_trim");
	struct mallinfo2 heap = mallinfo2();

	dprintf(STDERR_FILENO, "allocated: %d %zu\n", getpid(), heap.uordblks + heap.hblkhd);
	return trim(pad);
}
