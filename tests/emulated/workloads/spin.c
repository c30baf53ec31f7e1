// SPDX-License-Identifier: GPL-2.0
/* Usage: spin MILLIONS. Spends fifty turns in hot_loop() for each one in cold_loop(). */
#include <stdlib.h>

static volatile unsigned long sink;

static __attribute__((noinline)) void hot_loop(void)
{
	for (unsigned long i = 0; i < 1000000; i++)
		sink += i;
}

static __attribute__((noinline)) void cold_loop(void)
{
	for (unsigned long i = 0; i < 20000; i++)
		sink ^= i;
}

int main(int argc, char **argv)
{
	for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--) {
		hot_loop();
		cold_loop();
	}
	return 0;
}
