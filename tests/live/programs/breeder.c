// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: breeder COUNT FILE
 * Runs COUNT distinct builds of itself, one after the other, each as FILE. With no argument it is
 * one of those, and seeks once.
 */
#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The linker is told to make this the build ID. */
#define BUILD_ID "breeder-build-id-xyz"

static char image[1 << 20];

static void run(char *path, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0700), status;
	pid_t child;

	if (fd < 0 || write(fd, image, size) < 0 || close(fd) ||
	    posix_spawn(&child, path, NULL, NULL, (char *[]){ path, NULL }, NULL) ||
	    waitpid(child, &status, 0) < 0 || status || unlink(path))
		err(1, "cannot run %s", path);
}

int main(int argc, char **argv)
{
	struct timespec now;
	ssize_t size;
	char *id;

	if (argc < 3)
		return lseek(4321, 0, SEEK_SET) != -1;
	size = read(open("/proc/self/exe", O_RDONLY | O_CLOEXEC), image, sizeof(image));
	id = memmem(image, size, BUILD_ID, strlen(BUILD_ID));
	for (long left = strtol(argv[1], NULL, 10); id && left; left--) {
		clock_gettime(CLOCK_MONOTONIC, &now);
		memcpy(id, &now, sizeof(now));
		run(argv[2], size);
	}
	return !id;
}
