// SPDX-License-Identifier: GPL-2.0
/* Copies an ELF file into memory. What is left out is a hole, so all else keeps its offset. */
#include <sys/mman.h>
#include <sys/stat.h>

#include "pins/internal.h"

/* A list of extents, and how much of it to take. */
struct plan {
	const char *extents;
	size_t count;
	bool with_lines;
};

static struct file_extent extent_of(const struct plan *plan, size_t number)
{
	struct file_extent extent;

	memcpy(&extent, plan->extents + number * sizeof(extent), sizeof(extent));
	if (extent.is_for_lines && !plan->with_lines)
		extent.size = 0;
	return extent;
}

/* Each may start and end inside a page. */
static bool fits(const struct plan *plan, size_t room)
{
	for (size_t i = 0; i < plan->count; i++) {
		uint64_t size = extent_of(plan, i).size;

		size += size ? 2 * getpagesize() : 0;
		if (size > room)
			return false;
		room -= size;
	}
	return true;
}

/* The worker's filter allows neither pwrite() nor ftruncate(). */
static int copy_extent(int from, int to, struct file_extent extent)
{
	char buffer[32 * 1024];

	if (lseek(to, extent.offset, SEEK_SET) < 0)
		return -errno;
	for (uint64_t done = 0; done < extent.size;) {
		ssize_t size = pread(from, buffer, MIN(sizeof(buffer), extent.size - done),
				     extent.offset + done);

		if (size <= 0 || write(to, buffer, size) != size)
			return -EIO;
		done += size;
	}
	return 0;
}

/* The plan lies in the parser's reply. Its child is ended, so that it lets go of the file. */
static int plan_parts(struct parser *parser, int fd, size_t room, struct plan *plan)
{
	const struct parser_reply *reply = &parser->reply;
	int err = parser_ask(parser, &(struct parser_request){ .kind = REQUEST_OPEN }, fd);

	err = err ?: reply->err;
	err = err ?: parser_ask(parser, &(struct parser_request){ .kind = REQUEST_EXTENTS }, -1);
	err = err ?: reply->err;
	if (!err) {
		*plan = (struct plan){ reply->text, reply->text_size / sizeof(struct file_extent),
				       true };
		plan->with_lines = fits(plan, room);
	}
	parser_reset(parser);
	return err ?: fits(plan, room) ? 0 : -EFBIG;
}

int copy_file(struct parser *parser, int fd, size_t room, struct file_copy *copy)
{
	int to __cleanup(close) = memfd_create("brbed-copy", MFD_CLOEXEC);
	struct file_extent whole = {};
	struct plan plan = { (const char *)&whole, 1, false };
	struct stat status;
	int err = 0;

	if (to < 0 || fstat(fd, &status))
		return -errno;
	whole.size = status.st_size;
	copy->is_whole = fits(&plan, room);
	if (!copy->is_whole)
		err = plan_parts(parser, fd, room, &plan);
	for (size_t i = 0; !err && i < plan.count; i++)
		err = copy_extent(fd, to, extent_of(&plan, i));
	/* So that it has the file's size. */
	err = err ?: copy_extent(fd, to, (struct file_extent){ whole.size - 1, 1, false });
	if (err || fstat(to, &status))
		return err ?: -errno;
	copy->bytes = status.st_blocks * S_BLKSIZE;
	copy->fd = take_fd(&to);
	return 0;
}
