// SPDX-License-Identifier: GPL-2.0
/* The bytes of a recording, from a file or a pipe, and the bar that shows how far they are read. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "recording/records.h"

#define MAX_SECTION_SIZE (64 << 20)
#define BAR_WIDTH	 30
#define BAR_INTERVAL_NS	 (100 * NS_PER_MS)

int input_open(struct input *input, const char *path, struct error *error)
{
	struct stat status;

	input->fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) :
					fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (input->fd < 0 || fstat(input->fd, &status))
		return error_set(error, -errno, "%m");
	if (S_ISDIR(status.st_mode))
		return error_set(
			error, -EISDIR,
			"is a folder; if `perf record --threads` made it, read it with `perf inject -i FOLDER -o - | brbed report -`");
	if (isatty(input->fd))
		return error_set(error, -EINVAL, "is a terminal; name a perf.data, or pipe one in");
	input->seekable = S_ISREG(status.st_mode);
	input->size = status.st_size;
	return 0;
}

void input_close(struct input *input)
{
	if (input->drawn_ns)
		fputs("\r\033[K", stderr);
	close_cleanup(&input->fd);
}

static void draw_progress(struct input *input)
{
	uint64_t now = monotonic_ns();
	char bar[BAR_WIDTH + 1] = "";

	if (now - input->drawn_ns < BAR_INTERVAL_NS)
		return;
	input->drawn_ns = now;
	fprintf(stderr, "\rReading %6.1f MB", (double)input->position / 1e6);
	if (input->seekable && input->position < input->size) {
		memset(bar, '#', BAR_WIDTH * input->position / input->size);
		fprintf(stderr, " [%-*s] %2" PRIu64 "%%", BAR_WIDTH, bar,
			100 * input->position / input->size);
	}
	fputs("\033[K", stderr);
}

ssize_t input_read(struct input *input, void *out, size_t size, struct error *error)
{
	size_t done = 0;

	while (done < size) {
		char *rest = (char *)out + done;
		ssize_t got = input->seekable ?
				      pread(input->fd, rest, size - done, input->position) :
				      read(input->fd, rest, size - done);

		if (got < 0)
			return error_set(error, -errno, "cannot read it: %m");
		if (!got)
			break;
		done += got;
		input->position += got;
		if (input->shows_progress)
			draw_progress(input);
	}
	return done;
}

int input_make_seekable(struct input *input, const void *start, size_t size, struct error *error)
{
	const char *folder = getenv("TMPDIR") ?: "/var/tmp";
	int fd __cleanup(close) = -1;
	FILE *copy __cleanup(fclose) = NULL;
	char bytes[64 * 1024];
	ssize_t got = 0;

	if (input->seekable)
		return 0;
	fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	copy = fd < 0 ? NULL : fdopen(dup(fd), "w");
	if (copy) {
		fwrite(start, 1, size, copy);
		while (!ferror(copy) && (got = input_read(input, bytes, sizeof(bytes), error)) > 0)
			fwrite(bytes, 1, got, copy);
	}
	if (got < 0)
		return got;
	if (!copy || ferror(copy) || fflush(copy))
		return error_set(
			error, -errno,
			"a piped file needs a temporary copy in %s: %m; set TMPDIR, or name the file",
			folder);

	close(input->fd);
	input->fd = take_fd(&fd);
	input->seekable = true;
	input->size = input->position;
	return 0;
}

bool input_holds(const struct input *input, const struct file_section *section)
{
	return section->offset <= input->size && section->size <= input->size - section->offset;
}

int input_load(struct input *input, const struct file_section *section, const char *what,
	       char **result, struct error *error)
{
	char *bytes __cleanup(free) = NULL;
	ssize_t got;

	if (!input_holds(input, section))
		return error_set(error, -EBADMSG, "is cut off before the end of its %s", what);
	if (section->size > MAX_SECTION_SIZE)
		return error_set(error, -EBADMSG, "has more than %d MiB of %s, which is the limit",
				 MAX_SECTION_SIZE >> 20, what);
	bytes = malloc(section->size + 1);
	if (!bytes)
		return error_no_memory(error);
	got = pread(input->fd, bytes, section->size, section->offset);
	if (got < 0)
		return error_set(error, -errno, "cannot read it: %m");
	if ((uint64_t)got < section->size)
		return error_set(error, -EBADMSG, "shrank while it was read");
	*result = take_ptr(bytes);
	return 0;
}
