// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: family STEP...
 * Calls greet() with the number of steps left, and then takes the next: fork, exec, thread, nobody,
 * crowd, or wait for stdin to end.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534
#define CROWD  20
#define TURNS  50

int greet(int steps);

__attribute__((noinline)) int greet(int steps)
{
	asm volatile("" : "+r"(steps));
	return steps;
}

static void *greet_once(void *unused)
{
	greet(-1);
	return unused;
}

/* Returns in the child. */
static void become_child(void)
{
	int status = -1;
	pid_t child = fork();

	if (!child)
		return;
	waitpid(child, &status, 0);
	exit(!!status);
}

/* Siblings that take turns on one CPU, and end one by one. */
static void crowd(void)
{
	for (int i = 1; i <= CROWD; i++) {
		if (fork())
			continue;
		for (int turn = 0; turn < i * TURNS; turn++) {
			greet(-2);
			sched_yield();
		}
		_exit(0);
	}
	while (wait(NULL) > 0)
		continue;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	for (int i = 1; greet(argc - i); i++) {
		if (!strcmp(argv[i], "fork"))
			become_child();
		if (!strcmp(argv[i], "exec") && execv("/proc/self/exe", argv + i))
			return 1;
		if (!strcmp(argv[i], "thread") &&
		    (pthread_create(&thread, NULL, greet_once, NULL) || pthread_join(thread, NULL)))
			return 1;
		if (!strcmp(argv[i], "nobody") && (setgid(NOBODY) || setuid(NOBODY)))
			return 1;
		if (!strcmp(argv[i], "crowd"))
			crowd();
		if (!strcmp(argv[i], "wait") &&
		    (puts("waiting") < 0 || fflush(stdout) || getchar() != EOF))
			return 1;
	}
	return 0;
}
