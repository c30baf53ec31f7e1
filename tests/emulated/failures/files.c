// SPDX-License-Identifier: GPL-2.0
/* Calls on open files and pipes. */
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "failures.h"

static void make_file(void)
{
	create_file("file");
}

static long read_write_only(bool bad)
{
	int fd = must(open("file", bad ? O_WRONLY : O_RDWR));
	char buffer[64];
	long result = read(fd, buffer, sizeof(buffer));

	must(close(fd));
	return result;
}

static void ignore_sigpipe(void)
{
	must(signal(SIGPIPE, SIG_IGN));
}

static long write_broken_pipe(bool bad)
{
	int ends[2];
	long result;

	must(pipe(ends));
	if (bad)
		must(close(ends[0]));
	result = write(ends[1], "message", 7);
	if (!bad)
		must(close(ends[0]));
	must(close(ends[1]));
	return result;
}

static void hold_shared_lock(void)
{
	make_file();
	must(flock(must(open("file", O_RDONLY)), LOCK_SH));
}

static long flock_held(bool bad)
{
	int fd = must(open("file", O_RDONLY));
	long result = flock(fd, (bad ? LOCK_EX : LOCK_SH) | LOCK_NB);

	must(close(fd));
	return result;
}

static long ftruncate_sealed(bool bad)
{
	int fd = must(memfd_create("buffer", MFD_ALLOW_SEALING));
	long result;

	must(write(fd, "contents\n", 9));
	must(fcntl(fd, F_ADD_SEALS, bad ? F_SEAL_SHRINK : F_SEAL_GROW));
	result = ftruncate(fd, 0);
	must(close(fd));
	return result;
}

static long fcntl_shrink_full_pipe(bool bad)
{
	static const char contents[4 * 4096];
	int ends[2];
	long result;

	must(pipe(ends));
	must(write(ends[1], contents, sizeof(contents)));
	result = fcntl(ends[1], F_SETPIPE_SZ, bad ? sizeof(contents) / 2 : sizeof(contents));
	must(close(ends[0]));
	must(close(ends[1]));
	return result;
}

const struct failure file_failures[] = {
	{ "read_write_only", EBADF, make_file, read_write_only },
	{ "write_broken_pipe", EPIPE, ignore_sigpipe, write_broken_pipe },
	{ "flock_held", EAGAIN, hold_shared_lock, flock_held },
	{ "ftruncate_sealed", EPERM, NULL, ftruncate_sealed },
	{ "fcntl_shrink_full_pipe", EBUSY, NULL, fcntl_shrink_full_pipe },
	{},
};
