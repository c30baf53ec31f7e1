// SPDX-License-Identifier: GPL-2.0
/* Where the functions of the loaded BPF programs begin and end. */
#include <bpf/bpf.h>

#include "host/extents.h"
#include "worker/worker.h"

#define BPF_MAX_FUNCTIONS 257 /* in one program */

static int add_program_extents(struct extents *extents, uint32_t id)
{
	int fd __cleanup(close) = bpf_prog_get_fd_by_id(id);
	uint64_t addresses[BPF_MAX_FUNCTIONS] = {};
	uint32_t sizes[BPF_MAX_FUNCTIONS] = {};
	struct bpf_prog_info info = {
		.nr_jited_ksyms = BPF_MAX_FUNCTIONS,
		.nr_jited_func_lens = BPF_MAX_FUNCTIONS,
		.jited_ksyms = (uintptr_t)addresses,
		.jited_func_lens = (uintptr_t)sizes,
	};
	uint32_t size = sizeof(info);

	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &size))
		return 0;
	for (uint32_t i = 0; i < MIN(info.nr_jited_ksyms, BPF_MAX_FUNCTIONS); i++)
		if (array_push(&extents->all, (struct extent){ addresses[i], sizes[i] }))
			return -ENOMEM;
	return 0;
}

static int by_address(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

static int ask_for_extents(struct extents *extents)
{
	void *items = NULL;
	ssize_t size =
		monitor_fetch_new(&(struct question){ .kind = ASK_PROGRAM_EXTENTS }, &items, NULL);

	if (size < 0)
		return size;
	extents->all.items = items;
	extents->all.count = extents->all.capacity = size / sizeof(struct extent);
	return 0;
}

int extents_read(struct extents *extents)
{
	if (monitor_is_apart())
		return ask_for_extents(extents);
	for (uint32_t id = 0; !bpf_prog_get_next_id(id, &id);)
		if (add_program_extents(extents, id))
			return -ENOMEM;
	array_sort(&extents->all, by_address);
	return 0;
}

/* Trampolines and probe pages take a page at most. */
uint32_t extents_size_at(const struct extents *extents, uint64_t address)
{
	size_t below = count_up_to(extents->all.items, extents->all.count, address, address);

	if (below && extents->all.items[below - 1].address == address)
		return extents->all.items[below - 1].size;
	return getpagesize();
}
