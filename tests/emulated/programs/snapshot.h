/* SPDX-License-Identifier: GPL-2.0 */
/* What snapshot.bpf.c sends to the test programs. */
#ifndef LAB_SNAPSHOT_H
#define LAB_SNAPSHOT_H

#include <linux/perf_event.h>
#include <linux/types.h>

#define MAX_RECORDS 64
#define MAX_CPUS    4
#define MAX_PROBES  16

struct snapshot {
	__s32 result; /* the helper's: bytes, or a negative errno */
	__u32 probe;  /* counted in the order of probes_attach() */
	struct perf_branch_entry entries[MAX_RECORDS];
};

/* Constants of one loaded copy of the BPF object. */
struct probe_settings {
	__u32 probe;
	__u32 tgid;	  /* 0: every process */
	__u32 syscall_nr; /* for raw_syscalls:sys_enter; 0: every call */
};

#endif
