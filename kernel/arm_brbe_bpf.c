// SPDX-License-Identifier: GPL-2.0-only
/*
 * Branch snapshots for BPF from the Arm Branch Record Buffer Extension (BRBE).
 *
 * The perf driver owns the recorder: it runs while a branch-stack event is
 * active on this CPU, with the union of all such events' filters. A snapshot
 * borrows it, from any context, and hands it back as it was found.
 *
 * Recording is stopped by clearing this exception level's enable bit in BRBCR,
 * not by setting BRBFCR.PAUSED. PAUSED is shared with the hardware, which sets
 * it when a counter overflows, so a read-modify-write of it can lose a freeze.
 * In a prohibited region there is no freeze: BRBFCR holds still, the counters
 * can run on, and an overflow in the meantime freezes the buffer as soon as
 * recording is allowed again. With exceptions masked too, nothing else on this
 * CPU can change BRBCR between its save and its restore.
 *
 * Built in, this is the back end of bpf_get_branch_snapshot(). That helper's
 * static call is not exported, so as a module it offers a kfunc instead.
 *
 * Nothing here calls into the perf driver, which exports no symbols. All that
 * a snapshot runs has brbe_snapshot in its name or is inlined, so that tools
 * can tell its own branches from the history that they came for.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/bitfield.h>
#include <linux/bpf.h>
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/kobject.h>
#include <linux/minmax.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/smp.h>
#include <linux/static_call.h>
#include <linux/sysfs.h>

#include <asm/barrier.h>
#include <asm/sysreg.h>
#include <asm/virt.h>

#ifndef MODULE
#include "arm_brbe.h"
#endif

#define BRBE_BANK_RECORDS 32

/* The generated BRBINFx_EL1_* fields and values, which checkpatch takes for CamelCase. */
#define BRBINF(name) BRBINF##x_EL1_##name

/* In the order in which brbe_read_bank() stores them. */
struct brbe_record {
	u64 info;
	u64 source;
	u64 target;
};

struct brbe_perf_type {
	u8 type;
	u8 new_type;
};

/*
 * As in perf samples, where the driver has a name for the type. That makes a
 * trap PERF_BR_IRQ; its target, a synchronous vector, tells the two apart. The
 * types that the driver drops are kept, so that every ERET has its exception.
 */
static const struct brbe_perf_type brbe_perf_types[BIT(BRBINF(TYPE_WIDTH))] = {
	[BRBINF(TYPE_DIRECT_UNCOND)] = { PERF_BR_UNCOND },
	[BRBINF(TYPE_INDIRECT)] = { PERF_BR_IND },
	[BRBINF(TYPE_DIRECT_LINK)] = { PERF_BR_CALL },
	[BRBINF(TYPE_INDIRECT_LINK)] = { PERF_BR_IND_CALL },
	[BRBINF(TYPE_RET)] = { PERF_BR_RET },
	[BRBINF(TYPE_ERET)] = { PERF_BR_ERET },
	[BRBINF(TYPE_DIRECT_COND)] = { PERF_BR_COND },
	[BRBINF(TYPE_DEBUG_HALT)] = { PERF_BR_EXTEND_ABI, PERF_BR_ARM64_DEBUG_HALT },
	[BRBINF(TYPE_CALL)] = { PERF_BR_SYSCALL },
	[BRBINF(TYPE_TRAP)] = { PERF_BR_IRQ },
	[BRBINF(TYPE_SERROR)] = { PERF_BR_SERROR },
	[BRBINF(TYPE_INSN_DEBUG)] = { PERF_BR_EXTEND_ABI, PERF_BR_ARM64_DEBUG_INST },
	[BRBINF(TYPE_DATA_DEBUG)] = { PERF_BR_EXTEND_ABI, PERF_BR_ARM64_DEBUG_DATA },
	[BRBINF(TYPE_ALIGN_FAULT)] = { PERF_BR_EXTEND_ABI, PERF_BR_NEW_FAULT_ALGN },
	[BRBINF(TYPE_INSN_FAULT)] = { PERF_BR_EXTEND_ABI, PERF_BR_NEW_FAULT_INST },
	[BRBINF(TYPE_DATA_FAULT)] = { PERF_BR_EXTEND_ABI, PERF_BR_NEW_FAULT_DATA },
	[BRBINF(TYPE_IRQ)] = { PERF_BR_IRQ },
	[BRBINF(TYPE_FIQ)] = { PERF_BR_EXTEND_ABI, PERF_BR_ARM64_FIQ },
	[BRBINF(TYPE_DEBUG_EXIT)] = { PERF_BR_EXTEND_ABI, PERF_BR_ARM64_DEBUG_EXIT },
};

/* 0 if unknown, and saturated at what perf_branch_entry can hold. */
static __always_inline u16 brbe_cycles(u64 info)
{
	unsigned int exponent = FIELD_GET(BRBINF(CC_EXP_MASK), info);
	unsigned int mantissa = FIELD_GET(BRBINF(CC_MANT_MASK), info);

	if (info & BRBINF(CCU))
		return 0;
	if (!exponent)
		return mantissa;
	/* From 9 up the count needs over 16 bits. The overflow code has 63. */
	if (exponent > 8)
		return U16_MAX;
	return (0x100 | mantissa) << (exponent - 1);
}

static __always_inline unsigned int brbe_target_priv(u64 info, bool kernel_at_el2)
{
	switch (FIELD_GET(BRBINF(EL_MASK), info)) {
	case BRBINF(EL_EL0):
		return PERF_BR_PRIV_USER;
	case BRBINF(EL_EL1):
		return PERF_BR_PRIV_KERNEL;
	case BRBINF(EL_EL2):
		return kernel_at_el2 ? PERF_BR_PRIV_KERNEL : PERF_BR_PRIV_HV;
	default:
		return PERF_BR_PRIV_UNKNOWN;
	}
}

/*
 * Address 0 is a possible end of a real branch, so a half record is marked by
 * what else it lacks: a prediction with its source, a privilege with its target.
 */
static __always_inline void brbe_decode(struct perf_branch_entry *entry,
					const struct brbe_record *record, u64 brbcr,
					bool kernel_at_el2)
{
	u64 info = record->info;
	struct brbe_perf_type type = brbe_perf_types[FIELD_GET(BRBINF(TYPE_MASK), info)];
	bool has_source = FIELD_GET(BRBINF(VALID_MASK), info) & BRBINF(VALID_SOURCE);
	bool has_target = FIELD_GET(BRBINF(VALID_MASK), info) & BRBINF(VALID_TARGET);
	bool has_prediction = has_source && (brbcr & BRBCR_ELx_MPRED);

	*entry = (struct perf_branch_entry){
		.from = has_source ? record->source : 0,
		.to = has_target ? record->target : 0,
		.mispred = has_prediction && (info & BRBINF(MPRED)),
		.predicted = has_prediction && !(info & BRBINF(MPRED)),
		.cycles = brbe_cycles(info),
		.type = type.type,
		.new_type = type.new_type,
		.priv = has_target ? brbe_target_priv(info, kernel_at_el2) : PERF_BR_PRIV_UNKNOWN,
	};
}

/* Records beyond the size of the buffer read as invalid. */
static __always_inline void brbe_read_bank(struct brbe_record *records, u64 brbfcr,
					   unsigned int bank)
{
	u64 info, source, target;

	brbfcr &= ~BRBFCR_EL1_BANK_MASK;
	write_sysreg_s(brbfcr | FIELD_PREP(BRBFCR_EL1_BANK_MASK, bank), SYS_BRBFCR_EL1);
	/* Record reads may see the old bank until the next synchronization. */
	isb();

	/* A record's number is part of the instructions that read it, so the assembler counts. */
	/* clang-format off */
	asm volatile("	.set	.L_record, 0\n"
		     "	.rept	%c[count]\n"
		     __mrs_s("%[info]", SYS_BRBINF_EL1(.L_record))
		     __mrs_s("%[source]", SYS_BRBSRC_EL1(.L_record))
		     __mrs_s("%[target]", SYS_BRBTGT_EL1(.L_record))
		     "	stp	%[info], %[source], [%[next]], #16\n"
		     "	str	%[target], [%[next]], #8\n"
		     "	.set	.L_record, .L_record + 1\n"
		     "	.endr\n"
		     : [next] "+r" (records), [info] "=&r" (info), [source] "=&r" (source),
		       [target] "=&r" (target)
		     : [count] "i" (BRBE_BANK_RECORDS)
		     : "memory");
	/* clang-format on */
}

static __always_inline unsigned int brbe_read_records(struct perf_branch_entry *entries,
						      unsigned int cnt, u64 brbcr, u64 brbfcr)
{
	/* CPUs may differ in size, so ask this one. */
	unsigned int size = FIELD_GET(BRBIDR0_EL1_NUMREC_MASK, read_sysreg_s(SYS_BRBIDR0_EL1));
	struct brbe_record bank[BRBE_BANK_RECORDS] __uninitialized;
	bool kernel_at_el2 = is_kernel_in_hyp_mode();
	unsigned int n;

	cnt = min(cnt, size);
	for (n = 0; n < cnt; n++) {
		const struct brbe_record *record = &bank[n % BRBE_BANK_RECORDS];

		if (record == bank)
			brbe_read_bank(bank, brbfcr, n / BRBE_BANK_RECORDS);
		/* Valid records have no gaps between them. */
		if (!(record->info & BRBINF(VALID_MASK)))
			break;
		brbe_decode(&entries[n], record, brbcr, kernel_at_el2);
	}
	return n;
}

/* Entered with exceptions masked and this level prohibited. @brbcr is the value before that. */
static noinstr unsigned int brbe_snapshot_stopped(struct perf_branch_entry *entries,
						  unsigned int cnt, u64 brbcr)
{
	u64 brbfcr = read_sysreg_s(SYS_BRBFCR_EL1);

	/*
	 * Records outlive the event that asked for them, and a frozen buffer
	 * ends at an overflow whose handler is still to read it. Neither is the
	 * way to here, and neither is ours to discard.
	 */
	if (!(brbcr & (BRBCR_ELx_ExBRE | BRBCR_ELx_E0BRE)) || (brbfcr & BRBFCR_EL1_PAUSED))
		return 0;

	cnt = brbe_read_records(entries, cnt, brbcr, brbfcr);
	write_sysreg_s(brbfcr, SYS_BRBFCR_EL1);

	/*
	 * Our own branches went unrecorded. Joining new records on to the old
	 * would show the next reader a path that never ran. A history of user
	 * space alone has missed nothing, and stays.
	 */
	if (brbcr & BRBCR_ELx_ExBRE)
		asm volatile(BRB_IALL_INSN);

	/* Finish both before recording resumes, and with it the hardware's use of PAUSED. */
	isb();
	return cnt;
}

/*
 * Every branch taken before the recorder stops pushes out a record of the
 * caller's, and only assembly can promise that there is none. Returns false,
 * having touched no BRBE register, if @cnt is 0 or this CPU has no BRBE that we
 * know. Exceptions are masked either way: in DAIF, because the overflow
 * interrupt may be a pseudo-NMI, and untraced, because the tracer branches.
 */
static __always_inline bool brbe_mask_and_stop(unsigned int cnt, u64 *daif, u64 *brbcr)
{
	u64 stopped, scratch;

	/* clang-format off */
	asm volatile("	mrs	%[daif], daif\n"
		     "	msr	daifset, #0xf\n"
		     "	mov	%[stopped], #0\n"
		     "	cbz	%w[cnt], 1f\n"
		     "	mrs	%[scratch], id_aa64dfr0_el1\n"
		     "	ubfx	%[scratch], %[scratch], %[shift], %[width]\n"
		     "	sub	%[scratch], %[scratch], %[oldest]\n"
		     "	cmp	%[scratch], %[newest] - %[oldest]\n"
		     "	b.hi	1f\n"
		     __mrs_s("%[brbcr]", SYS_BRBCR_EL1)
		     "	bic	%[scratch], %[brbcr], %[enable]\n"
		     __msr_s(SYS_BRBCR_EL1, "%[scratch]")
		     "	isb\n"
		     "	mov	%[stopped], #1\n"
		     "1:\n"
		     : [daif] "=&r" (*daif), [brbcr] "=&r" (*brbcr),
		       [stopped] "=&r" (stopped), [scratch] "=&r" (scratch)
		     : [cnt] "r" (cnt), [enable] "i" (BRBCR_ELx_ExBRE),
		       [shift] "i" (ID_AA64DFR0_EL1_BRBE_SHIFT),
		       [width] "i" (ID_AA64DFR0_EL1_BRBE_WIDTH),
		       [oldest] "i" (ID_AA64DFR0_EL1_BRBE_IMP),
		       [newest] "i" (ID_AA64DFR0_EL1_BRBE_BRBE_V1P1)
		     : "cc", "memory");
	/* clang-format on */
	return stopped;
}

/* Inlined, so that an entry point spends no record on calling it. */
static __always_inline unsigned int brbe_take_snapshot(struct perf_branch_entry *entries,
						       unsigned int cnt)
{
	unsigned int copied = 0;
	u64 daif, brbcr;

	if (likely(brbe_mask_and_stop(cnt, &daif, &brbcr))) {
		copied = brbe_snapshot_stopped(entries, cnt, brbcr);
		write_sysreg_s(brbcr, SYS_BRBCR_EL1);
		/* Be recording again before the caller's next branch. */
		isb();
	}
	barrier();
	write_sysreg(daif, daif);
	return copied;
}

#ifndef MODULE

/* noinstr keeps out tracers, probes and sanitizers, which would branch or come back in. */
static noinstr int brbe_snapshot_branch_stack(struct perf_branch_entry *entries, unsigned int cnt)
{
	return brbe_take_snapshot(entries, cnt);
}

void brbe_snapshot_register(void)
{
	static_call_update(perf_snapshot_branch_stack, brbe_snapshot_branch_stack);
}

#else /* MODULE */

/*
 * A program that must load with or without the module asks whether this type
 * exists. Before 1.2, libbpf cannot ask that of a module's kfunc.
 */
struct bpf_brbe_kfunc {
	int unused;
};

__bpf_kfunc_start_defs();

/**
 * bpf_brbe_snapshot() - bpf_get_branch_snapshot(), for a kernel that lacks its back end
 * @entries: where to store the branches, as struct perf_branch_entry, newest first
 * @entries__sz: the room there in bytes, which is rounded down to whole entries
 * @flags: must be 0
 *
 * Return: the number of bytes stored, -EINVAL for bad @flags, or -ENOENT if there is no branch.
 */
__bpf_kfunc noinstr long bpf_brbe_snapshot(void *entries, u32 entries__sz, u64 flags)
{
	unsigned int cnt;

	BTF_TYPE_EMIT(struct bpf_brbe_kfunc);
	if (unlikely(flags))
		return -EINVAL;
	cnt = brbe_take_snapshot(entries, entries__sz / sizeof(struct perf_branch_entry));
	if (!cnt)
		return -ENOENT;
	return cnt * sizeof(struct perf_branch_entry);
}

__bpf_kfunc_end_defs();

BTF_KFUNCS_START(brbe_kfunc_ids)
BTF_ID_FLAGS(func, bpf_brbe_snapshot)
BTF_KFUNCS_END(brbe_kfunc_ids)

static const struct btf_kfunc_id_set brbe_kfunc_set = {
	.owner = THIS_MODULE,
	.set = &brbe_kfunc_ids,
};

static void __init brbe_detect(void *found)
{
	u64 version = FIELD_GET(ID_AA64DFR0_EL1_BRBE_MASK, read_sysreg(id_aa64dfr0_el1));

	if (version == ID_AA64DFR0_EL1_BRBE_IMP || version == ID_AA64DFR0_EL1_BRBE_BRBE_V1P1)
		*(bool *)found = true;
}

/* Only the BRBE driver accepts a branch stack. The event is never enabled. */
static int __init brbe_try_driver(int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_KERNEL,
		.disabled = 1,
	};
	struct perf_event *event = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);

	return IS_ERR(event) ? PTR_ERR(event) : perf_event_release_kernel(event);
}

/* CPUs may differ, and one that can record is enough. */
static int __init brbe_check_cpus(void)
{
	int cpu, err = 0;

	for_each_online_cpu(cpu) {
		bool found = false;

		smp_call_function_single(cpu, brbe_detect, &found, true);
		if (!found)
			continue;
		err = brbe_try_driver(cpu);
		if (!err)
			return 0;
	}
	if (err)
		pr_err("the CPU has BRBE, but no perf driver takes a branch event (%pe); that needs a PMU and CONFIG_ARM64_BRBE\n",
		       ERR_PTR(err));
	else
		pr_err("no CPU has BRBE; a virtual machine hides it\n");
	return -ENODEV;
}

/*
 * Without BTF, registering a kfunc does nothing and reports success. The file
 * in sysfs shows that the module has BTF, and also that the kernel accepted it.
 */
static int __init brbe_check_btf(void)
{
	struct kernfs_node *folder = sysfs_get_dirent(kernel_kobj->sd, "btf");
	struct kernfs_node *file = folder ? sysfs_get_dirent(folder, KBUILD_MODNAME) : NULL;
	int err = file ? 0 : -ENOEXEC;

	sysfs_put(file);
	sysfs_put(folder);
	if (err)
		pr_err("the module has no usable BTF, so BPF could not call it; build it with pahole and this kernel's vmlinux, on a kernel with CONFIG_DEBUG_INFO_BTF_MODULES\n");
	return err;
}

static int __init brbe_bpf_init(void)
{
	int err = brbe_check_cpus() ?: brbe_check_btf();

	/* For every type of program, as the helper is. */
	return err ?: register_btf_kfunc_id_set(BPF_PROG_TYPE_UNSPEC, &brbe_kfunc_set);
}
module_init(brbe_bpf_init);

/* The kfunc goes with the module's BTF, and each program that calls it holds the module. */
static void __exit brbe_bpf_exit(void)
{
}
module_exit(brbe_bpf_exit);

MODULE_DESCRIPTION("BRBE branch snapshots for BPF");
MODULE_LICENSE("GPL");

#endif /* MODULE */
