// SPDX-License-Identifier: GPL-2.0
/* Reads the clock through the PLT and the vDSO, and then makes the call that tests trigger on. */
#include <time.h>
#include <unistd.h>

static __attribute__((noinline)) int ask_twice(void)
{
	struct timespec resolution;

	return clock_getres(CLOCK_MONOTONIC, &resolution) + (getppid() < 0);
}

int main(void)
{
	int failures = 0;

	for (int i = 0; i < 100; i++)
		failures += ask_twice();
	return failures;
}
