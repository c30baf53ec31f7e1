// SPDX-License-Identifier: GPL-2.0
/* For each number on stdin, calls getppid() so many times and prints the nanoseconds for one. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(void)
{
	char line[32];

	while (fgets(line, sizeof(line), stdin)) {
		long count = strtol(line, NULL, 10);
		double start_ns = now_ns();

		for (long i = 0; i < count; i++)
			syscall(SYS_getppid);
		printf("%.1f\n", (now_ns() - start_ns) / (double)count);
		fflush(stdout);
	}
	return 0;
}
