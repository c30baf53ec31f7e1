// SPDX-License-Identifier: GPL-2.0
/* Asks for snapshots with odd sizes and flags, which the helper and the kfunc must answer alike. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include <brbed.bpf.h>

#define ROOM	  72 /* three entries */
#define UNTOUCHED 0xa5a5a5a5a5a5a5a5

char LICENSE[] SEC("license") = "GPL";

struct question {
	__u64 size;
	__u64 flags;
};

struct answer {
	__s64 result;
	__u64 bytes_changed;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16);
	__type(key, struct question);
	__type(value, struct answer);
} answers SEC(".maps");

static __always_inline void ask(__u32 size, __u64 flags)
{
	struct question question = { size, flags };
	__u64 words[ROOM / sizeof(__u64)];
	struct answer answer = {};

	__builtin_memset(words, UNTOUCHED & 0xff, sizeof(words));
	answer.result = brbed_get_branch_snapshot(words, size, flags);
	for (__u32 i = 0; i < ROOM / sizeof(__u64); i++)
		answer.bytes_changed += words[i] == UNTOUCHED ? 0 : sizeof(__u64);
	bpf_map_update_elem(&answers, &question, &answer, BPF_NOEXIST);
}

/* Only the last call gets records, and so discards any. */
SEC("raw_tp")
int contract(void *ctx __attribute__((unused)))
{
	ask(ROOM, 1);
	ask(ROOM, 1ULL << 32);
	ask(0, 0);
	ask(23, 0);
	ask(ROOM - 1, 0);
	return 0;
}
