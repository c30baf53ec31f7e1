// SPDX-License-Identifier: GPL-2.0
/* A user's own program, written against the installed header. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include <brbed.bpf.h>

char LICENSE[] SEC("license") = "GPL";

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16);
	__type(key, enum brbed_branch_type);
	__type(value, __u64);
} types_seen SEC(".maps");

SEC("raw_tp")
int own(void *ctx __attribute__((unused)))
{
	const struct brbed_snapshot *snapshot = brbed_take_snapshot();

	for (__u32 i = 0; snapshot && i < BRBED_MAX_BRANCHES && i < snapshot->count; i++) {
		enum brbed_branch_type type = snapshot->branches[i].type;

		bpf_map_update_elem(&types_seen, &type, &snapshot->count, BPF_ANY);
	}
	return 0;
}
