// SPDX-License-Identifier: GPL-2.0
/* What the hook returns, and what it leaves behind, in each state of the recorder. */
#include "brbe_test.h"

#define POISON 0xa5
#define BANK_1 FIELD_PREP(BRBFCR_EL1_BANK_MASK, 1)

static bool holds_numbered_records(struct brbe_test *test, unsigned int count)
{
	for (unsigned int n = 0; n < count; n++) {
		struct perf_branch_entry wanted;

		memset(&wanted, 0, sizeof(wanted));
		wanted.from = USER_TEXT + 4 * n;
		wanted.to = USER_TEXT;
		wanted.predicted = 1;
		wanted.type = PERF_BR_COND;
		wanted.priv = PERF_BR_PRIV_USER;
		if (memcmp(&test->entries[n], &wanted, sizeof(wanted)))
			return false;
	}
	return true;
}

static bool records_survived(struct brbe_test *test)
{
	set_controls(USER_ONLY, 0);
	return test->hook(test->entries, RECORDS) == RECORDS &&
	       holds_numbered_records(test, RECORDS);
}

/* Every bit of an entry is written, and nothing beyond the last. */
void test_counts(struct brbe_test *test)
{
	for (unsigned int cnt = 0; cnt <= RECORDS + 1; cnt++) {
		unsigned int wanted = min(cnt, RECORDS);

		fill_with_numbered_records();
		set_controls(USER_AND_KERNEL, 0);
		memset(test->entries, POISON, sizeof(test->entries));
		expect(test, test->hook(test->entries, cnt) == wanted);
		expect(test, holds_numbered_records(test, wanted));
		expect(test, !memchr_inv(&test->entries[wanted], POISON,
					 (RECORDS + 1 - wanted) * sizeof(test->entries[0])));
	}
	for (unsigned int held = 0; held <= RECORDS; held++) {
		clear_records();
		for (unsigned int n = 0; n < held; n++)
			inject(record_info(0, BRBINFx_EL1_VALID_FULL, 0), USER_TEXT, USER_TEXT);
		set_controls(USER_AND_KERNEL, 0);
		expect(test, test->hook(test->entries, RECORDS) == held);
	}
}

static void expect_restored(struct brbe_test *test, u64 brbcr, u64 brbfcr)
{
	u64 daif = read_sysreg(daif), pmcr = read_sysreg(pmcr_el0);

	fill_with_numbered_records();
	set_controls(brbcr, brbfcr);
	test->hook(test->entries, RECORDS);
	expect(test, read_sysreg_s(SYS_BRBCR_EL1) == brbcr);
	expect(test, read_sysreg_s(SYS_BRBFCR_EL1) == brbfcr);
	expect(test, read_sysreg(daif) == daif);
	expect(test, read_sysreg(pmcr_el0) == pmcr);
}

void test_state_is_restored(struct brbe_test *test)
{
	static const u64 brbcrs[] = { 0, USER_ONLY, USER_AND_KERNEL,
				      BRBCR_ELx_ExBRE | BRBCR_ELx_EXCEPTION | BRBCR_ELx_ERTN };

	for (int i = 0; i < ARRAY_SIZE(brbcrs); i++) {
		expect_restored(test, brbcrs[i], ALL_CLASSES);
		expect_restored(test, brbcrs[i], BRBFCR_EL1_RTN | BANK_1);
		expect_restored(test, brbcrs[i], ALL_CLASSES | BRBFCR_EL1_PAUSED);
		expect_restored(test, brbcrs[i], BRBFCR_EL1_PAUSED | BANK_1);
	}

	/* The driver's reader leaves the second bank selected. */
	fill_with_numbered_records();
	set_controls(USER_AND_KERNEL, BANK_1);
	expect(test, test->hook(test->entries, RECORDS) == RECORDS);
	expect(test, holds_numbered_records(test, RECORDS));
}

void test_off_or_frozen(struct brbe_test *test)
{
	static const u64 states[][2] = {
		{ 0, BRBFCR_EL1_PAUSED },
		{ 0, ALL_CLASSES },
		{ USER_ONLY, ALL_CLASSES | BRBFCR_EL1_PAUSED },
		{ USER_AND_KERNEL, ALL_CLASSES | BRBFCR_EL1_PAUSED },
	};

	for (int i = 0; i < ARRAY_SIZE(states); i++) {
		fill_with_numbered_records();
		set_controls(states[i][0], states[i][1]);
		expect(test, test->hook(test->entries, RECORDS) == 0);
		expect(test, records_survived(test));
	}
}

void test_discard(struct brbe_test *test)
{
	int count;

	/* With the kernel recorded, the next reader sees only what came after, from our return on. */
	fill_with_numbered_records();
	set_controls(USER_AND_KERNEL, BRBFCR_EL1_RTN);
	test->hook(test->entries, RECORDS);
	count = test->hook(test->entries, RECORDS);
	expect(test, count == 1);
	expect(test, test->entries[0].type == PERF_BR_RET);
	expect(test, test->entries[0].from - (unsigned long)test->hook < 256);

	fill_with_numbered_records();
	set_controls(USER_ONLY, ALL_CLASSES);
	test->hook(test->entries, RECORDS);
	expect(test, records_survived(test));

	fill_with_numbered_records();
	set_controls(USER_AND_KERNEL, 0);
	test->hook(test->entries, 0);
	expect(test, records_survived(test));
}
