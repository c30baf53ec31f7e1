// SPDX-License-Identifier: GPL-2.0
/* Makes a counter overflow at each branch of a snapshot in turn. */
#include <linux/perf/arm_pmuv3.h>

#include "brbe_test.h"

#define COUNTER_0 BIT(0)
#define NO_CLASS  (ALL_CLASSES | BRBFCR_EL1_EnI) /* records nothing, with many bits to lose */

/* Without an interrupt: this test is the overflow's handler. */
static void start_counting_branches(u32 first)
{
	write_sysreg(ARMV8_PMUV3_PERFCTR_BR_RETIRED | ARMV8_PMU_INCLUDE_EL2, pmevtyper0_el0);
	write_sysreg(first, pmevcntr0_el0);
	write_sysreg(COUNTER_0, pmovsclr_el0);
	write_sysreg(COUNTER_0, pmcntenset_el0);
	isb();
}

/* Returns how many branches retired during a snapshot, with an overflow due after @due. */
static u32 snapshot_with_overflow(struct brbe_test *test, u32 due, int *count)
{
	fill_with_numbered_records();
	set_controls(USER_AND_KERNEL, NO_CLASS);
	start_counting_branches(-due);
	*count = test->hook(test->entries, RECORDS);
	write_sysreg(COUNTER_0, pmcntenclr_el0);
	isb();
	return read_sysreg(pmevcntr0_el0) + due;
}

static void sweep(struct brbe_test *test)
{
	unsigned int frozen_before = 0, frozen_after = 0;
	int count;
	u32 branches = snapshot_with_overflow(test, INT_MAX, &count);

	expect(test, branches > RECORDS);
	expect(test, !(read_sysreg_s(SYS_BRBFCR_EL1) & BRBFCR_EL1_PAUSED));

	for (u32 due = 1; due <= branches; due++) {
		u32 counted = snapshot_with_overflow(test, due, &count);

		/* The freeze is never lost, and never cuts a snapshot short. */
		expect(test, read_sysreg(pmovsclr_el0) & COUNTER_0);
		write_sysreg(COUNTER_0, pmovsclr_el0);
		isb();
		expect(test, read_sysreg_s(SYS_BRBFCR_EL1) == (NO_CLASS | BRBFCR_EL1_PAUSED));
		expect(test, count == 0 || count == RECORDS);
		expect(test, read_sysreg_s(SYS_BRBCR_EL1) == USER_AND_KERNEL);

		/* The counter ran throughout. */
		expect(test, read_sysreg(pmcr_el0) & ARMV8_PMU_PMCR_E);
		expect(test, !count || counted == branches);

		/* A buffer that was frozen first is still there for the handler. */
		set_controls(USER_ONLY, 0);
		expect(test, test->hook(test->entries, RECORDS) == (count ? 0 : RECORDS));
		frozen_before += !count;
		frozen_after += !!count;
	}
	expect(test, frozen_before > 0 && frozen_after > RECORDS);
}

void test_overflow_at_every_branch(struct brbe_test *test)
{
	u64 pmcr = read_sysreg(pmcr_el0);

	write_sysreg((pmcr & ~ARMV8_PMU_PMCR_LP) | ARMV8_PMU_PMCR_E, pmcr_el0);
	sweep(test);
	write_sysreg(pmcr, pmcr_el0);
	isb();
}
