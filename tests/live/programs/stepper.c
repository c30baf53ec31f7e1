// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: stepper COMMAND...
 * Real control flow on a machine with no branch recorder. Once COMMAND raises SIGURG, prints its
 * mappings, a blank line, and the address of each instruction that it then runs.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns the signal that stopped it, or 0 once it has ended. */
static int next_stop(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) < 0)
		err(1, "waitpid");
	return WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

static void print_mappings(pid_t child)
{
	char text[4096];
	FILE *maps;

	snprintf(text, sizeof(text), "/proc/%d/maps", child);
	maps = fopen(text, "r");
	if (!maps)
		err(1, "%s", text);
	while (fgets(text, sizeof(text), maps))
		fputs(text, stdout);
	fclose(maps);
	putchar('\n');
}

int main(int argc, char **argv)
{
	struct __ptrace_syscall_info info;
	pid_t child;
	int stop;

	if (argc < 2)
		errx(2, "usage: stepper COMMAND...");
	child = fork();
	if (!child) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execv(argv[1], argv + 1);
		err(1, "%s", argv[1]);
	}
	while ((stop = next_stop(child)) == SIGTRAP)
		ptrace(PTRACE_CONT, child, NULL, NULL);
	if (stop != SIGURG)
		errx(1, "%s did not raise SIGURG", argv[1]);

	print_mappings(child);
	do {
		if (ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof(info), &info) < 0 ||
		    ptrace(PTRACE_SINGLESTEP, child, NULL, NULL))
			err(1, "ptrace");
		printf("%llx\n", (unsigned long long)info.instruction_pointer);
	} while (next_stop(child) == SIGTRAP);
	return 0;
}
