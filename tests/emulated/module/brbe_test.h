/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tests that call the snapshot hook directly, with the recorder in states that user space cannot
 * arrange or time. Each runs on one CPU with interrupts off, while perf has no event open.
 */
#ifndef BRBE_TEST_H
#define BRBE_TEST_H

#include <linux/perf_event.h>
#include <linux/seq_file.h>

#include <asm/sysreg.h>

#define RECORDS 64

#define ALL_CLASSES                                                                      \
	(BRBFCR_EL1_DIRECT | BRBFCR_EL1_INDIRECT | BRBFCR_EL1_RTN | BRBFCR_EL1_INDCALL | \
	 BRBFCR_EL1_DIRCALL | BRBFCR_EL1_CONDDIR)
#define COMMON_CONTROLS (BRBCR_ELx_FZP | BRBCR_ELx_CC | BRBCR_ELx_MPRED)
#define USER_ONLY	(COMMON_CONTROLS | BRBCR_ELx_E0BRE)
#define USER_AND_KERNEL (USER_ONLY | BRBCR_ELx_ExBRE)

#define USER_TEXT   0x0000aaaa00000000ULL
#define KERNEL_TEXT 0xffff800080000000ULL

struct brbe_test {
	struct seq_file *out;
	int (*hook)(struct perf_branch_entry *entries, unsigned int cnt);
	void (*driver_read)(struct perf_branch_stack *stack, const struct perf_event *event);
	struct perf_event *event; /* just enough of one for driver_read() */
	struct perf_branch_stack *stack;
	struct perf_branch_entry entries[RECORDS + 1];
	unsigned long checks;
};

#define expect(test, condition)                                                           \
	do {                                                                              \
		(test)->checks++;                                                         \
		if (!(condition))                                                         \
			seq_printf((test)->out, "FAILED %s:%d: %s\n", __func__, __LINE__, \
				   #condition);                                           \
	} while (0)

void set_controls(u64 brbcr, u64 brbfcr);
void clear_records(void);
void inject(u64 info, u64 source, u64 target);
u64 record_info(unsigned int type, unsigned int valid, unsigned int el);
/* Leaves the recorder off, with records whose sources are USER_TEXT + 4 * their number. */
void fill_with_numbered_records(void);

void test_counts(struct brbe_test *test);
void test_state_is_restored(struct brbe_test *test);
void test_off_or_frozen(struct brbe_test *test);
void test_discard(struct brbe_test *test);
void test_overflow_at_every_branch(struct brbe_test *test);
void test_agreement(struct brbe_test *test);
void test_dropped_types(struct brbe_test *test);
void measure_cost(struct brbe_test *test);

#endif
