// SPDX-License-Identifier: GPL-2.0
/* Reading /sys/kernel/debug/brbe_test/NAME runs that test. */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/perf/arm_pmu.h>
#include <linux/slab.h>

#include <asm/virt.h>

#include "brbe_test.h"

/* Neither is exported, so whoever loads the module looks them up. */
static unsigned long hook, driver_read;
module_param(hook, ulong, 0);
module_param(driver_read, ulong, 0);

static const struct named_test {
	const char *name;
	void (*run)(struct brbe_test *test);
} tests[] = {
	{ "counts", test_counts },
	{ "state_is_restored", test_state_is_restored },
	{ "off_or_frozen", test_off_or_frozen },
	{ "discard", test_discard },
	{ "overflow_at_every_branch", test_overflow_at_every_branch },
	{ "agreement", test_agreement },
	{ "dropped_types", test_dropped_types },
	{ "cost", measure_cost },
};

static struct dentry *folder;

void set_controls(u64 brbcr, u64 brbfcr)
{
	write_sysreg_s(0, SYS_BRBCR_EL1);
	isb();
	write_sysreg_s(brbfcr, SYS_BRBFCR_EL1);
	if (is_kernel_in_hyp_mode())
		write_sysreg_s(brbcr & COMMON_CONTROLS, SYS_BRBCR_EL12);
	write_sysreg_s(brbcr, SYS_BRBCR_EL1);
	isb();
}

void clear_records(void)
{
	set_controls(0, BRBFCR_EL1_PAUSED);
	asm volatile(BRB_IALL_INSN);
	isb();
}

void inject(u64 info, u64 source, u64 target)
{
	write_sysreg_s(info, SYS_BRBINFINJ_EL1);
	write_sysreg_s(source, SYS_BRBSRCINJ_EL1);
	write_sysreg_s(target, SYS_BRBTGTINJ_EL1);
	asm volatile(BRB_INJ_INSN);
	isb();
}

u64 record_info(unsigned int type, unsigned int valid, unsigned int el)
{
	return FIELD_PREP(BRBINFx_EL1_TYPE_MASK, type) | FIELD_PREP(BRBINFx_EL1_VALID_MASK, valid) |
	       FIELD_PREP(BRBINFx_EL1_EL_MASK, el);
}

void fill_with_numbered_records(void)
{
	clear_records();
	for (int n = RECORDS - 1; n >= 0; n--)
		inject(record_info(BRBINFx_EL1_TYPE_DIRECT_COND, BRBINFx_EL1_VALID_FULL, 0),
		       USER_TEXT + 4 * n, USER_TEXT);
}

static void run_alone(const struct named_test *named, struct brbe_test *test)
{
	unsigned long flags;

	local_irq_save(flags);
	named->run(test);
	clear_records();
	local_irq_restore(flags);
	seq_printf(test->out, "checks %lu\n", test->checks);
}

static int run_show(struct seq_file *out, void *unused)
{
	struct brbe_test *test __free(kfree) = kzalloc(sizeof(*test), GFP_KERNEL);
	struct arm_pmu *pmu __free(kfree) = kzalloc(sizeof(*pmu), GFP_KERNEL);
	struct perf_event *event __free(kfree) = kzalloc(sizeof(*event), GFP_KERNEL);
	struct perf_branch_stack *stack __free(kfree) =
		kzalloc(struct_size(stack, entries, RECORDS), GFP_KERNEL);

	if (!test || !pmu || !event || !stack)
		return -ENOMEM;
	pmu->reg_brbidr = read_sysreg_s(SYS_BRBIDR0_EL1);
	event->pmu = &pmu->pmu;
	event->attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_PLM_ALL;
	test->out = out;
	test->hook = (void *)hook;
	test->driver_read = (void *)driver_read;
	test->event = event;
	test->stack = stack;
	run_alone(out->private, test);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(run);

static int __init brbe_test_init(void)
{
	if (!hook || !driver_read)
		return -EINVAL;
	folder = debugfs_create_dir("brbe_test", NULL);
	for (int i = 0; i < ARRAY_SIZE(tests); i++)
		debugfs_create_file(tests[i].name, 0400, folder, (void *)&tests[i], &run_fops);
	return 0;
}
module_init(brbe_test_init);

static void __exit brbe_test_exit(void)
{
	debugfs_remove(folder);
}
module_exit(brbe_test_exit);

MODULE_DESCRIPTION("Tests of the BRBE snapshot hook");
MODULE_LICENSE("GPL");
