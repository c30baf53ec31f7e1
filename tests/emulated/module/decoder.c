// SPDX-License-Identifier: GPL-2.0
/* The hook beside the perf driver's reader, on the same injected records. */
#include "brbe_test.h"

#define TYPES		  64
#define CYCLE_CODES	  0xd00 /* those of a 20-bit counter */
#define CYCLES_OVERFLOWED 0x3fff

static u64 cycles_field(u64 code)
{
	return code << BRBINFx_EL1_CC_MANT_SHIFT;
}

/* Returns whether the driver kept the record. */
static bool compare_one(struct brbe_test *test, u64 info, u64 source, u64 brbcr)
{
	bool to_user = FIELD_GET(BRBINFx_EL1_EL_MASK, info) == 0;

	clear_records();
	inject(info, source, (to_user ? USER_TEXT : KERNEL_TEXT) + 0x400);
	set_controls(brbcr, 0);
	expect(test, test->hook(test->entries, RECORDS) == 1);
	test->driver_read(test->stack, test->event);
	if (test->stack->nr)
		expect(test,
		       !memcmp(test->entries, test->stack->entries, sizeof(test->entries[0])));
	return test->stack->nr;
}

static bool compare_type(struct brbe_test *test, unsigned int type, u64 brbcr)
{
	bool kept = false;

	for (unsigned int valid = 1; valid <= 3; valid++) {
		for (unsigned int el = 0; el <= 2; el++) {
			u64 info = record_info(type, valid, el);

			kept |= compare_one(test, info | cycles_field(7), USER_TEXT, brbcr);
			kept |= compare_one(test, info | BRBINFx_EL1_CCU, KERNEL_TEXT, brbcr);
			kept |= compare_one(test, info | BRBINFx_EL1_MPRED, KERNEL_TEXT, brbcr);
		}
	}
	return kept;
}

void test_agreement(struct brbe_test *test)
{
	u64 call = record_info(BRBINFx_EL1_TYPE_DIRECT_LINK, BRBINFx_EL1_VALID_FULL, 0);

	seq_puts(test->out, "kept");
	for (unsigned int type = 0; type < TYPES; type++)
		if (compare_type(test, type, USER_ONLY))
			seq_printf(test->out, " %#x", type);
	seq_putc(test->out, '\n');

	for (unsigned int code = 0; code < CYCLE_CODES; code++)
		expect(test, compare_one(test, call | cycles_field(code), USER_TEXT, USER_ONLY));
	expect(test,
	       compare_one(test, call | cycles_field(CYCLES_OVERFLOWED), USER_TEXT, USER_ONLY));

	test->event->attr.branch_sample_type |= PERF_SAMPLE_BRANCH_NO_FLAGS;
	expect(test,
	       compare_type(test, BRBINFx_EL1_TYPE_DIRECT_COND, USER_ONLY & ~BRBCR_ELx_MPRED));
}

void test_dropped_types(struct brbe_test *test)
{
	static const u8 wanted[][3] = {
		{ 0x2f, PERF_BR_EXTEND_ABI, PERF_BR_ARM64_FIQ },
		{ 0x21, PERF_BR_EXTEND_ABI, PERF_BR_ARM64_DEBUG_HALT },
		{ 0x39, PERF_BR_EXTEND_ABI, PERF_BR_ARM64_DEBUG_EXIT },
		{ 0x26, PERF_BR_EXTEND_ABI, PERF_BR_ARM64_DEBUG_INST },
		{ 0x27, PERF_BR_EXTEND_ABI, PERF_BR_ARM64_DEBUG_DATA },
		{ 0x30, PERF_BR_UNKNOWN, 0 },
		{ 0x3f, PERF_BR_UNKNOWN, 0 },
	};

	for (int i = 0; i < ARRAY_SIZE(wanted); i++) {
		compare_one(test, record_info(wanted[i][0], BRBINFx_EL1_VALID_FULL, 1), USER_TEXT,
			    USER_ONLY);
		expect(test, test->entries[0].type == wanted[i][1]);
		expect(test, test->entries[0].new_type == wanted[i][2]);
	}
}

/* Real records, of the kernel formatting some text. */
static void record_kernel_work(void)
{
	char text[64];

	clear_records();
	set_controls(USER_AND_KERNEL, ALL_CLASSES);
	snprintf(text, sizeof(text), "%d %s %#x", 1234567, "branches", 0xabcdef);
	write_sysreg_s(0, SYS_BRBFCR_EL1);
	isb();
}

static __always_inline u64 ticks(void)
{
	isb();
	return read_sysreg(cntvct_el0);
}

/* Under -icount the clock ticks once for each instruction. The NOPs let the reader check that. */
void measure_cost(struct brbe_test *test)
{
	u64 start, idle, nops, driver, hook;

	start = ticks();
	idle = ticks() - start;
	start = ticks();
	asm volatile(".rept 1000\nnop\n.endr");
	nops = ticks() - start - idle;

	record_kernel_work();
	start = ticks();
	test->driver_read(test->stack, test->event);
	driver = ticks() - start - idle;
	start = ticks();
	expect(test, test->hook(test->entries, RECORDS) == RECORDS);
	hook = ticks() - start - idle;

	expect(test, test->stack->nr == RECORDS);
	expect(test,
	       !memcmp(test->entries, test->stack->entries, RECORDS * sizeof(test->entries[0])));
	seq_printf(test->out, "nops %llu\ndriver %llu\nhook %llu\n", nops, driver, hook);
}
