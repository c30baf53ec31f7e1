/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The table of mappings: which object lay at a run-time address, in which process and when.
 * Memory only, and for one thread. It is fed by the watcher or by a recording, in time order,
 * and still answers for a moment shortly before the last change that it was told of.
 */
#ifndef BRBED_MAPPINGS_H
#define BRBED_MAPPINGS_H

#include "normalise/objects.h"

#define PID_KERNEL UINT32_MAX

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset; /* the place's offset at @start */
	uint32_t object;
};

struct mappings;

struct mappings *mappings_new(void);
void mappings_free(struct mappings *mappings);

/* From @time_ns on, @mapping hides whatever it overlaps in process @pid, or in PID_KERNEL. */
int mappings_add(struct mappings *mappings, uint32_t pid, uint64_t time_ns,
		 const struct mapping *mapping);
int mappings_fork(struct mappings *mappings, uint32_t parent, uint32_t child, uint64_t time_ns);
int mappings_exec(struct mappings *mappings, uint32_t pid, uint64_t time_ns);
void mappings_exit(struct mappings *mappings, uint32_t pid, uint64_t time_ns);

/* Looks in the kernel's mappings and in the process's. Valid until the table next changes. */
const struct mapping *mappings_find(struct mappings *mappings, uint32_t pid, uint64_t time_ns,
				    uint64_t address);

#endif /* BRBED_MAPPINGS_H */
