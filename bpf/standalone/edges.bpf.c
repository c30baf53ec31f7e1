// SPDX-License-Identifier: GPL-2.0
/* Counts the edges in all the snapshots of a tracepoint. */
#include "common.h"

#define MAX_EDGES 16384

struct edge {
	__u64 from_address;
	__u64 to_address;
};

struct counts {
	char from[NAME_SIZE];
	char to[NAME_SIZE];
	enum brbed_branch_type type;
	__u64 count;
	__u64 mispredicted;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_EDGES);
	__type(key, struct edge);
	__type(value, struct counts);
} edges SEC(".maps");

static __always_inline struct counts *find_or_add(const struct brbed_branch *branch)
{
	struct edge edge = { branch->from, branch->to };
	struct counts *found = bpf_map_lookup_elem(&edges, &edge);

	if (!found) {
		struct counts fresh = { .type = branch->type };

		name_address(fresh.from, edge.from_address);
		name_address(fresh.to, edge.to_address);
		/* If another CPU gets in first, its row will do. */
		bpf_map_update_elem(&edges, &edge, &fresh, BPF_NOEXIST);
		found = bpf_map_lookup_elem(&edges, &edge);
	}
	return found;
}

static __always_inline int count_edges(const struct brbed_snapshot *snapshot)
{
	int all_fit = 1;

	for (__u32 i = 0; i < BRBED_MAX_BRANCHES && is_branch(snapshot, i); i++) {
		struct counts *row = find_or_add(&snapshot->branches[i]);

		if (!row) {
			all_fit = 0;
			continue;
		}
		__sync_fetch_and_add(&row->count, 1);
		__sync_fetch_and_add(&row->mispredicted, snapshot->branches[i].mispredicted);
	}
	return all_fit;
}

SEC("raw_tp")
int brbed_edges(void *ctx __attribute__((unused)))
{
	return handle_hit(count_edges);
}
