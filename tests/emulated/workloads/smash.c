// SPDX-License-Identifier: GPL-2.0
/* Overwrites its own stack, so that no unwinder can help, and then calls through a null pointer. */
#include <stddef.h>

static void (*volatile handler)(void);

static __attribute__((noinline)) void dispatch(void)
{
	handler();
	__asm__ volatile(""); /* keeps that a call, and not a jump */
}

static __attribute__((noinline)) void parse_request(void)
{
	volatile char *frame = __builtin_frame_address(0);

	for (size_t i = 0; i < 256; i++)
		frame[i] = 'A';
	dispatch();
	__asm__ volatile("");
}

int main(void)
{
	parse_request();
	return 0;
}
