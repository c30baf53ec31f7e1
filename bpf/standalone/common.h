/* SPDX-License-Identifier: GPL-2.0 */
/* What the standalone objects share. Their maps are public: see docs/bpftool.md. */
#ifndef BRBED_STANDALONE_H
#define BRBED_STANDALONE_H

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "brbed.bpf.h"

#define NAME_SIZE 96

char LICENSE[] SEC("license") = "GPL";

struct config {
	__u32 pid; /* only this process, or 0 for all */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct config);
} config SEC(".maps");

struct hits {
	__u64 filtered;
	__u64 empty;
	__u64 lost; /* the results had no room for it, or for a part of it */
	__u64 captured;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct hits);
} hits SEC(".maps");

static __always_inline void name_address(char name[NAME_SIZE], __u64 address)
{
	bpf_snprintf(name, NAME_SIZE, "%pS", &address, sizeof(address));
}

/* Intel's and AMD's helpers pad a short history with zeros. */
static __always_inline int is_branch(const struct brbed_snapshot *snapshot, __u32 i)
{
	return i < snapshot->count && (snapshot->branches[i].from || snapshot->branches[i].to);
}

/* @keep returns whether all of the snapshot found room. */
static __always_inline int handle_hit(int (*keep)(const struct brbed_snapshot *snapshot))
{
	/* The filter comes second, as reading its map would spend records. */
	const struct brbed_snapshot *snapshot = brbed_take_snapshot();
	const __u32 first = 0;
	const struct config *wanted = bpf_map_lookup_elem(&config, &first);
	struct hits *counts = bpf_map_lookup_elem(&hits, &first);

	if (!wanted || !counts)
		return 0;
	if (wanted->pid && wanted->pid != bpf_get_current_pid_tgid() >> 32)
		__sync_fetch_and_add(&counts->filtered, 1);
	else if (!snapshot || !is_branch(snapshot, 0))
		__sync_fetch_and_add(&counts->empty, 1);
	else if (keep(snapshot))
		__sync_fetch_and_add(&counts->captured, 1);
	else
		__sync_fetch_and_add(&counts->lost, 1);
	return 0;
}

#endif /* BRBED_STANDALONE_H */
