// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: wander [TIMES]
 * Calls lseek() with ever new offsets, through ever new chains of calls: TIMES times, or else until
 * stdin ends. Prints how often it did.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WANDER_FD 999
#define LEVELS	  12

typedef long step_fn(unsigned long route, int levels);

static step_fn north, east, south, west;
static step_fn *const steps[] = { north, east, south, west };

/* The different sums keep the four from being merged, and the calls from becoming jumps. */
#define DEFINE_STEP(name, number)                                                    \
	static long name(unsigned long route, int levels)                            \
	{                                                                            \
		if (!levels)                                                         \
			return syscall(SYS_lseek, WANDER_FD, route >> 8, SEEK_SET);  \
		return steps[route >> 2 * levels & 3](route, levels - 1) + (number); \
	}

DEFINE_STEP(north, 1)
DEFINE_STEP(east, 2)
DEFINE_STEP(south, 3)
DEFINE_STEP(west, 4)

int main(int argc, char **argv)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	long wanted = argc > 1 ? strtol(argv[1], NULL, 10) : -1, times = 0;

	srandom(getpid());
	for (; wanted < 0 ? times % 1000 || !poll(&input, 1, 0) : times < wanted; times++)
		north(random(), LEVELS);
	printf("%ld\n", times);
	return 0;
}
