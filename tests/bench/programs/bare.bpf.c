// SPDX-License-Identifier: GPL-2.0
/* The floor for a captured hit: a snapshot into a ring, and nothing else. For one CPU only. */
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

/* Nothing reads it, so it must hold all the hits of a run. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 16 << 20);
} ring SEC(".maps");

static struct perf_branch_entry records[64];

SEC("raw_tp/sys_enter")
int bare(void *ctx __attribute__((unused)))
{
	if (bpf_get_branch_snapshot(records, sizeof(records), 0) > 0)
		bpf_ringbuf_output(&ring, records, sizeof(records), BPF_RB_NO_WAKEUP);
	return 0;
}
