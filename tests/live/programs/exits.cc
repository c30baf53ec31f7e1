// SPDX-License-Identifier: GPL-2.0
// Usage: exits CASE
// Functions that leave in each way that compilers have. Each is called with 0 to 11.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <execinfo.h>
#include <setjmp.h>
#include <unistd.h>

#define FUNCTION extern "C" __attribute__((noinline, visibility("default")))

static volatile int seen;
static jmp_buf escape;

FUNCTION int thrower(int n)
{
	if (n % 3 == 0)
		throw n;
	return n % 3 + seen;
}

FUNCTION int catcher(int n)
{
	try {
		return thrower(n);
	} catch (int) {
		return -1;
	}
}

FUNCTION int jumper(int n)
{
	if (n % 3 == 0)
		longjmp(escape, 1);
	return n % 3 + seen;
}

FUNCTION int depth(int)
{
	void *frames[64];

	return backtrace(frames, 64);
}

FUNCTION int shared(int n)
{
	return n % 4 + 100 + seen;
}

FUNCTION int tail(int n)
{
	return n < 4 ? seen : shared(n);
}

FUNCTION int tail_of_tail(int n)
{
	return tail(n + seen);
}

FUNCTION int tail_to_thrower(int n)
{
	return thrower(n + seen);
}

FUNCTION int tail_to_library(int n)
{
	return n < 4 ? seen : getpgid(0);
}

int (*volatile pointer)(int) = shared;
int (*pointers[])(int) = { shared, tail };

FUNCTION int tail_by_pointer(int n)
{
	return n < 4 ? seen : pointer(n);
}

FUNCTION int tail_by_table(int n)
{
	return n < 4 ? seen : pointers[n % 2](n);
}

FUNCTION int cases(int n)
{
	switch (n) {
	case 0:
		return seen + 7;
	case 1:
		return seen * 3;
	case 2:
		return seen - 9;
	case 3:
		return seen ^ 5;
	case 4:
		return seen | 64;
	case 5:
		return ~seen;
	default:
		return 1;
	}
}

static __attribute__((cold, noinline)) void complain()
{
	seen = 0;
}

FUNCTION int rarely(int n)
{
	if (n % 6 == 0) {
		complain();
		return -2;
	}
	return seen;
}

FUNCTION int recursive(int n)
{
	return n % 2 ? recursive(n - 1) * (seen + 3) + 1 : seen;
}

FUNCTION void never(int)
{
	for (;;)
		seen = 0;
}

// Prints each result, and between those calls it reaches the same code in other ways.
static __attribute__((noinline)) void drive(int (*function)(int))
{
	for (volatile int n = 0; n < 12; n = n + 1) {
		try {
			if (!setjmp(escape))
				printf("%d\n", function(n));
		} catch (int) {
			if (function != thrower)
				seen = thrower(1) - 1;
		}
		seen = shared(0) - 100;
	}
}

#define CASE(function) if (!strcmp(argv[1], #function)) drive(function)

int main(int, char **argv)
{
	CASE(thrower);
	CASE(catcher);
	CASE(jumper);
	CASE(depth);
	CASE(tail);
	CASE(tail_of_tail);
	CASE(tail_to_thrower);
	CASE(tail_to_library);
	CASE(tail_by_pointer);
	CASE(tail_by_table);
	CASE(cases);
	CASE(rarely);
	CASE(recursive);
	return 0;
}
