// SPDX-License-Identifier: GPL-2.0
/* Finds this process's descendants in /proc. */
#include <signal.h>

#include "cli/process.h"
#include "host/access.h"
#include "host/host.h"

/* The start of /proc/PID/stat. */
struct process_stat {
	pid_t parent;
	pid_t group;
	bool is_zombie;
};

static bool read_stat(pid_t pid, struct process_stat *stat)
{
	FILE *file __cleanup(fclose) = NULL;
	char path[32], text[256] = "", *rest;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "re");
	/* The name before it can hold any byte. */
	rest = file && fread(text, 1, sizeof(text) - 1, file) ? strrchr(text, ')') : NULL;
	if (!rest)
		return false;
	stat->is_zombie = rest[strlen(") ")] == 'Z';
	stat->parent = strtol(rest + strlen(") Z"), &rest, 10);
	stat->group = strtol(rest, NULL, 10);
	return true;
}

static bool descends_from_self(struct process_stat stat)
{
	while (stat.parent != getpid())
		if (!stat.parent || !read_stat(stat.parent, &stat))
			return false;
	return true;
}

/* One that was mounted for another pid namespace gives numbers that mean other processes here. */
static bool proc_is_ours(void)
{
	return host_read_number(0, "/proc/self/stat") == getpid();
}

size_t descendants_signal(pid_t group, int signal)
{
	uint32_t *pids __cleanup(free) = NULL;
	ssize_t count = proc_is_ours() ? host_access->list_processes(&pids) : 0;
	size_t nr_chosen = 0, nr_running = 0;

	/* All are chosen first, since a parent that ends breaks its children's line for a moment. */
	for (ssize_t i = 0; i < count; i++) {
		struct process_stat stat;

		if (!read_stat(pids[i], &stat) ||
		    (stat.group != group && stat.group != getpgrp()) || !descends_from_self(stat))
			continue;
		pids[nr_chosen++] = pids[i];
		nr_running += !stat.is_zombie;
	}
	for (size_t i = 0; i < nr_chosen; i++)
		kill(pids[i], signal);
	return nr_running;
}
