// SPDX-License-Identifier: GPL-2.0
/* Keeps the first few snapshots of a tracepoint whole, a row for each branch. */
#include "common.h"

#define MAX_SNAPSHOTS 8

struct position {
	__u32 snapshot;
	__u32 age; /* 0 is the newest branch */
};

struct branch {
	char from[NAME_SIZE];
	char to[NAME_SIZE];
	enum brbed_branch_type type;
	__u16 cycles;
	_Bool mispredicted;
	__u64 from_address;
	__u64 to_address;
	char comm[16];
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_SNAPSHOTS *BRBED_MAX_BRANCHES);
	__type(key, struct position);
	__type(value, struct branch);
} snapshots SEC(".maps");

static __u64 nr_snapshots;

static __always_inline int keep_snapshot(const struct brbed_snapshot *snapshot)
{
	__u64 number = __sync_fetch_and_add(&nr_snapshots, 1);
	struct branch row = {};

	if (number >= MAX_SNAPSHOTS)
		return 0;
	bpf_get_current_comm(row.comm, sizeof(row.comm));
	for (__u32 i = 0; i < BRBED_MAX_BRANCHES && is_branch(snapshot, i); i++) {
		const struct brbed_branch *branch = &snapshot->branches[i];
		struct position position = { number, i };

		name_address(row.from, row.from_address = branch->from);
		name_address(row.to, row.to_address = branch->to);
		row.type = branch->type;
		row.cycles = branch->cycles;
		row.mispredicted = branch->mispredicted;
		if (bpf_map_update_elem(&snapshots, &position, &row, BPF_ANY))
			return 0;
	}
	return 1;
}

SEC("raw_tp")
int brbed_snapshots(void *ctx __attribute__((unused)))
{
	return handle_hit(keep_snapshot);
}
