// SPDX-License-Identifier: GPL-2.0
/*
 * Reaches lseek() by any of 2^20 call stacks: each bit of a number picks a function. A line of
 * stdin, "FIRST COUNT TIMES OFFSET", takes COUNT ways from the FIRST, so many TIMES each, and is
 * answered with a line once it is done.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NR_TURNS 20

static long turn(long way, int left, long offset);

static long go_left(long way, int left, long offset)
{
	return turn(way, left, offset);
}

static long go_right(long way, int left, long offset)
{
	return turn(way, left, offset);
}

static long turn(long way, int left, long offset)
{
	if (!left)
		return lseek(-1, offset, SEEK_SET);
	return (way & 1 ? go_right : go_left)(way >> 1, left - 1, offset);
}

int main(void)
{
	char line[256], *rest;

	/* Unbuffered, stdio does not seek on its own account. */
	setvbuf(stdin, NULL, _IONBF, 0);
	setvbuf(stdout, NULL, _IONBF, 0);
	while (fgets(line, sizeof(line), stdin)) {
		long first = strtol(line, &rest, 10), count = strtol(rest, &rest, 10);
		long times = strtol(rest, &rest, 10), offset = strtol(rest, NULL, 10);

		for (long i = 0; i < count * times; i++)
			turn(first + i % count, NR_TURNS, offset);
		printf("%ld\n", count * times);
	}
	return 0;
}
