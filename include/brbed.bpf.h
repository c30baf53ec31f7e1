/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Branch history for your own BPF programs. Include it after <bpf/bpf_helpers.h>, and run the
 * program while `brbed arm` keeps the CPUs recording:
 *
 *	SEC("raw_tp") int my_program(void *ctx)
 *	{
 *		struct brbed_snapshot *snapshot = brbed_take_snapshot();
 *
 *		if (snapshot)
 *			bpf_printk("newest branch: %pS", snapshot->branches[0].from);
 *		return 0;
 *	}
 *
 * The program's licence must be compatible with the GPL, as the kernel's helper requires.
 */
#ifndef BRBED_BPF_H
#define BRBED_BPF_H

#define BRBED_MAX_BRANCHES 64

/* Each CPU costs 1.5 KiB. Those with higher numbers get no snapshot. */
#ifndef BRBED_MAX_CPUS
#define BRBED_MAX_CPUS 512
#endif

/* perf's PERF_BR_*. With BRBED_EXTENDED, the type is in new_type. */
enum brbed_branch_type {
	BRBED_UNKNOWN,
	BRBED_COND,
	BRBED_JUMP,
	BRBED_IND_JUMP,
	BRBED_CALL,
	BRBED_IND_CALL,
	BRBED_RET,
	BRBED_SYSCALL,
	BRBED_SYSRET,
	BRBED_COND_CALL,
	BRBED_COND_RET,
	BRBED_ERET,
	BRBED_IRQ,
	BRBED_SERROR,
	BRBED_NO_TX,
	BRBED_EXTENDED,
};

/* struct perf_branch_entry, under a name that cannot clash with vmlinux.h. */
struct brbed_branch {
	__u64 from;
	__u64 to;
	__u64 mispredicted : 1;
	__u64 predicted : 1;
	__u64 in_transaction : 1;
	__u64 aborted : 1;
	__u64 cycles : 16; /* 0 if unknown */
	__u64 type : 4;	   /* enum brbed_branch_type */
	__u64 speculation : 2;
	__u64 new_type : 4;
	__u64 privilege : 3;
	__u64 reserved : 31;
};

struct brbed_snapshot {
	__u64 count;
	/* Newest first. The first few are the way from the traced code into this program. */
	struct brbed_branch branches[BRBED_MAX_BRANCHES];
};

/*
 * Call it before anything else, since each branch that a program takes first costs a record.
 * Returns NULL if the recorder is off or empty. The result lasts until the next call on this CPU
 * from the same source file, so give a program that can interrupt another a file of its own.
 */
static __always_inline struct brbed_snapshot *brbed_take_snapshot(void)
{
	/* A plain array, because a map lookup takes branches. */
	static struct brbed_snapshot snapshots[BRBED_MAX_CPUS];
	__u64 cpu = bpf_get_smp_processor_id();
	struct brbed_snapshot *snapshot;
	long size;

	/* Or the compiler may test one copy of the number and index with another. */
	__asm__ volatile("" : "+r"(cpu));
	if (__builtin_expect(cpu >= BRBED_MAX_CPUS, 0))
		return 0;
	snapshot = &snapshots[cpu];
	size = bpf_get_branch_snapshot(snapshot->branches, sizeof(snapshot->branches), 0);
	if (size <= 0)
		return 0;
	snapshot->count = (__u64)size / sizeof(struct brbed_branch);
	return snapshot;
}

#endif /* BRBED_BPF_H */
