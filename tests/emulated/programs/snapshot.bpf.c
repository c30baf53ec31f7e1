// SPDX-License-Identifier: GPL-2.0
/* The barest programs that take a snapshot and send it up. A test loads one of them per probe. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "snapshot.h"

char LICENSE[] SEC("license") = "GPL";

#ifdef KFUNC
extern long bpf_brbe_snapshot(void *entries, __u32 entries__sz, __u64 flags) __ksym;
#define bpf_get_branch_snapshot bpf_brbe_snapshot
#endif

const volatile struct probe_settings settings;

/* Not in the ring buffer: reserving space there would use up the records. */
struct snapshot slots[MAX_CPUS];

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} ring SEC(".maps");

static __always_inline void take_snapshot(void)
{
	struct snapshot *slot = &slots[bpf_get_smp_processor_id() % MAX_CPUS];

	if (settings.tgid && bpf_get_current_pid_tgid() >> 32 != settings.tgid)
		return;
	slot->result = bpf_get_branch_snapshot(slot->entries, sizeof(slot->entries), 0);
	slot->probe = settings.probe;
	bpf_ringbuf_output(&ring, slot, sizeof(*slot), BPF_RB_NO_WAKEUP);

	/* Now and then call from_kuid(), so that a probe there runs inside this program. */
	if (bpf_get_prandom_u32() % 16 == 0)
		bpf_get_current_uid_gid();
}

SEC("raw_tp")
int on_raw_tp(struct bpf_raw_tracepoint_args *context)
{
	if (!settings.syscall_nr || context->args[1] == settings.syscall_nr)
		take_snapshot();
	return 0;
}

SEC("fentry")
int on_fentry(void)
{
	take_snapshot();
	return 0;
}

SEC("kprobe")
int on_kprobe(void)
{
	take_snapshot();
	return 0;
}

/* Returns 1, so that the event writes its sample as well. */
SEC("perf_event")
int on_overflow(void)
{
	take_snapshot();
	return 1;
}
