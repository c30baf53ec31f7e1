// SPDX-License-Identifier: GPL-2.0
/* Changes its own mappings on command. It answers each with its pid and an address of interest. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef FUNCTION
#define FUNCTION original
#endif

int FUNCTION(int number);

__attribute__((noinline)) int FUNCTION(int number)
{
	return 3 * number + getppid(); /* line: body */
}

static void answer(const void *address)
{
	printf("%d %p\n", getpid(), address ?: (void *)1);
	fflush(stdout);
}

static void *map_code(void)
{
	return mmap(NULL, getpagesize(), PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* More records than any ring holds, on whichever CPUs it runs. */
static void flood(void)
{
	for (int i = 0; i < 100000; i++)
		munmap(map_code(), getpagesize());
}

static void *serve(void *library)
{
	char command[32], argument[4096];
	pthread_t thread;

	while (scanf("%31s %4095s", command, argument) == 2) {
		if (!strcmp(command, "load")) {
			library = dlopen(argument, RTLD_NOW | RTLD_LOCAL);
		} else if (!strcmp(command, "unload") && library) {
			dlclose(library);
			library = NULL;
		} else if (!strcmp(command, "exec")) {
			execl(argument, argument, NULL);
		} else if (!strcmp(command, "fork") && fork()) {
			_exit(0);
		} else if (!strcmp(command, "flood")) {
			flood();
		} else if (!strcmp(command, "call")) {
			FUNCTION(1);
		} else if (!strcmp(command, "end-first-thread")) {
			pthread_create(&thread, NULL, serve, library);
			answer(NULL);
			pthread_exit(NULL);
		}

		if (!strcmp(command, "find"))
			answer(dlsym(library, argument));
		else
			answer(!strcmp(command, "generate") ? map_code() : (void *)FUNCTION);
	}
	exit(0);
}

int main(void)
{
	answer(FUNCTION);
	serve(NULL);
}
