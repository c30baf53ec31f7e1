/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the functions of the loaded BPF programs begin and end. kallsyms has no sizes, and nameless
 * code such as seccomp filters lies between programs.
 */
#ifndef BRBED_HOST_EXTENTS_H
#define BRBED_HOST_EXTENTS_H

#include "base/array.h"

struct extent {
	uint64_t address;
	uint64_t size;
};

/* Starts zeroed. The caller frees the items, also after a failure. */
struct extents {
	ARRAY(struct extent) all;
};

int extents_read(struct extents *extents);
uint32_t extents_size_at(const struct extents *extents, uint64_t address);

#endif /* BRBED_HOST_EXTENTS_H */
