// SPDX-License-Identifier: GPL-2.0
/* The floor for a rejected hit: what the kernel spends on calling any program at all. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

SEC("raw_tp/sys_enter")
int empty(void *ctx __attribute__((unused)))
{
	return 0;
}
