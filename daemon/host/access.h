/* SPDX-License-Identifier: GPL-2.0 */
/* Every open of a file that naming needs, since many take privilege. A worker asks its monitor. */
#ifndef BRBED_HOST_ACCESS_H
#define BRBED_HOST_ACCESS_H

#include <dirent.h>
#include <fcntl.h>

#include "objects/objects.h"

#define FILE_MAX_BYTES (64ULL << 30)

DEFINE_CLEANUP(DIR *, closedir)

/* One of the files with addresses that monitor/grants.c lists. NULL with errno set on failure. */
FILE *open_system_stream(const char *path);
/* The same for a file that the configuration names, while that is being applied. */
FILE *open_named_stream(const char *path);

/*
 * Opens for reading, and never opens a device or waits at a FIFO: what is not a regular file gives
 * -EISDIR or -ENODEV, an empty one -ENOEXEC and a huge one -EFBIG. With a @pid, @path means what it
 * means to that process.
 */
int open_regular(uint32_t pid, const char *path);

/* The file that a process has mapped from @start on, even if it has been deleted. */
int open_mapped(uint32_t pid, uint64_t start, uint64_t end);

/* A copy of this process's vDSO, which is that of every 64-bit process. */
int open_vdso(void);

/* Gives @object the build ID of a loaded @module or, for NULL, of the kernel, if there is one. */
void running_build_id(const char *module, struct object *object);

struct object running_vdso(void);

#endif /* BRBED_HOST_ACCESS_H */
