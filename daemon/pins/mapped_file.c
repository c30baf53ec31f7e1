// SPDX-License-Identifier: GPL-2.0
/* Opens the file that a process has mapped. */
#include <sys/stat.h>

#include "host/access.h"
#include "pins/internal.h"

/* Device numbers are no use: on btrfs and overlayfs stat() gives others than a mapping has. */
int mapped_file_check(int fd, const struct object *object)
{

	struct stat status;
	uint64_t changed_ns;

	if (fd < 0 || object->build_id_size)
		return MIN(fd, 0);
	if (fstat(fd, &status) || status.st_ino != object->inode)
		return -ENOENT;
	/* Deleting a file changes its ctime and nothing in it. */
	changed_ns = timespec_ns(status.st_nlink ? status.st_ctim : status.st_mtim);

	return changed_ns > object->mapped_at_ns && changed_ns <= clock_ns(CLOCK_REALTIME) ?
		       -ESTALE :
		       0;
}

static int checked(int fd, const struct object *object)
{
	int err = mapped_file_check(fd, object);

	if (err)
		close_cleanup(&fd);
	return err ?: fd;
}

int open_by_mapping(const struct process_mapping *seen, const struct object *object)
{
	const struct mapping *mapping = &seen->mapping;

	return checked(host_access->open_mapped(seen->pids[0], mapping->start, mapping->end),
		       object);
}

/* A process that has already gone most likely shared its root with its parent. */
int open_by_path(const struct process_mapping *seen, const struct object *object)
{
	for (size_t i = 0; i < ARRAY_SIZE(seen->pids) && seen->pids[i]; i++) {
		int fd = checked(host_access->open_regular(seen->pids[i], object->name), object);

		if (fd >= 0 || fd == -ESTALE)
			return fd;
	}
	return checked(host_access->open_regular(0, object->name), object);
}

/* Takes @other, which may be an error. */
static bool is_same_file(int fd, int other)
{
	int taken __cleanup(close) = other;
	struct stat a, b;

	return !fstat(fd, &a) && !fstat(taken, &b) && is_same_inode(&a, &b);
}

bool is_at_its_path(int fd, const struct object *object)
{
	return is_same_file(fd, host_access->open_regular(0, object->name));
}

bool is_still_mapped(int fd, const struct process_mapping *seen)
{
	return is_same_file(fd, host_access->open_mapped(seen->pids[0], seen->mapping.start,
							 seen->mapping.end));
}
