// SPDX-License-Identifier: GPL-2.0
/*
 * Makes system calls that the tests can count. Each line of stdin is one of these, and is answered
 * with a line once it is done:
 *
 *	seek FD OFFSET TIMES	calls lseek(FD, OFFSET, SEEK_SET) that many times
 *	storm			does so without pause until the next line comes; says how often
 *	name NAME		renames the process
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define STORM_FD 999

long seek_once(int fd, long offset);

__attribute__((noinline)) long seek_once(int fd, long offset)
{
	return lseek(fd, offset, SEEK_SET);
}

static long seek(char *arguments)
{
	int fd = strtol(arguments, &arguments, 10);
	long offset = strtol(arguments, &arguments, 10), times = strtol(arguments, NULL, 10);

	for (long i = 0; i < times; i++)
		seek_once(fd, offset);
	return times;
}

static long storm(void)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	long times = 0;

	while (times % 1000 || !poll(&input, 1, 0)) {
		seek_once(STORM_FD, 0);
		times++;
	}
	return times;
}

int main(void)
{
	char line[256];

	/* Unbuffered, stdio neither reads ahead of poll() nor seeks on its own account. */
	setvbuf(stdin, NULL, _IONBF, 0);
	setvbuf(stdout, NULL, _IONBF, 0);
	while (fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		if (!strncmp(line, "seek ", 5))
			printf("%ld\n", seek(line + 5));
		else if (!strcmp(line, "storm"))
			printf("%ld\n", storm());
		else if (!strncmp(line, "name ", 5))
			printf("%d\n", prctl(PR_SET_NAME, line + 5));
	}
	return 0;
}
