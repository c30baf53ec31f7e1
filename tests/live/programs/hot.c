// SPDX-License-Identifier: GPL-2.0
/* A program whose profile is known: hot() takes ten times the branches of warm(), cold() none. */
#include <signal.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))

static volatile unsigned int total;

KEEP static void cold(void)
{
	total = 0;
}

KEEP static void warm(void)
{
	for (volatile int i = 0; i < 10; i++)
		total += 3;
}

KEEP static void hot(void)
{
	for (volatile int i = 0; i < 100; i++)
		total += i;
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	/* Ignored, but a tracer sees it. */
	raise(SIGURG);
	for (long round = 0; round < rounds; round++) {
		hot();
		warm();
		if (rand() < 0)
			cold();
	}
	return 0;
}
