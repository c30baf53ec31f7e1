// SPDX-License-Identifier: GPL-2.0
/* The kernel's verdicts under an allow list, against those under libseccomp's filter for it. */
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/allow_list.h"
#include "unit.h"

#define HIGH_BIT (1ULL << 40)

/* These calls ignore their arguments, and never fail. */
static const int calls[] = { SYS_getpid, SYS_getppid, SYS_getuid, SYS_geteuid, SYS_getgid };
static const uint64_t values[] = { 0, 1, 5, 0x15, 7, HIGH_BIT, HIGH_BIT | 5, UINT64_MAX };

static const struct allow_rule rules[] = {
	{ SCMP_SYS(getppid), 0, ALL_BITS, 5 },
	{ SCMP_SYS(getppid), 0, ALL_BITS, HIGH_BIT },
	{ SCMP_SYS(getuid), 1, 0xf, 5 },
	{ SCMP_SYS(geteuid), 5, HIGH_BIT | 2, 0 },
	{ .call = SCMP_SYS(getpid) },
	{ .call = SCMP_SYS(exit_group) },
	/* No 64-bit architecture has it. */
	{ .call = SCMP_SYS(getgid32) },
};

/* The errno of each call, with each value in each argument. */
struct verdicts {
	int errors[ARRAY_SIZE(calls)][ARRAY_SIZE(values)][6];
};

static int enforce_ours(void)
{
	return allow_list_enforce(rules, ARRAY_SIZE(rules), EXDEV);
}

static int enforce_with_libseccomp(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EXDEV));
	int err = 0;

	for (const struct allow_rule *rule = rules; !err && rule < rules + ARRAY_SIZE(rules);
	     rule++)
		err = seccomp_rule_add_array(
			filter, SCMP_ACT_ALLOW, rule->call, !!rule->mask,
			&SCMP_CMP(rule->argument, SCMP_CMP_MASKED_EQ, rule->mask, rule->value));
	return err ?: seccomp_load(filter);
}

static int try_call(int call, size_t position, uint64_t value)
{
	uint64_t with[6] = {};

	with[position] = value;
	return syscall(call, with[0], with[1], with[2], with[3], with[4], with[5]) < 0 ? errno : 0;
}

static void try_calls(struct verdicts *verdicts)
{
	for (size_t call = 0; call < ARRAY_SIZE(calls); call++)
		for (size_t value = 0; value < ARRAY_SIZE(values); value++)
			for (size_t position = 0; position < 6; position++)
				verdicts->errors[call][value][position] =
					try_call(calls[call], position, values[value]);
}

static struct verdicts verdicts_under(int (*enforce)(void))
{
	struct verdicts result, *shared = mmap(NULL, sizeof(result), PROT_READ | PROT_WRITE,
					       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = fork();
	int status = -1;

	if (!child) {
		int err = enforce();

		try_calls(shared);
		/* A sanitizer's own _exit() makes calls that are not allowed. */
		syscall(SYS_exit_group, -err);
	}
	waitpid(child, &status, 0);
	assert_int_equal(status, 0);
	result = *shared;
	munmap(shared, sizeof(result));
	return result;
}

static void test_every_verdict_is_libseccomps(void **state __maybe_unused)
{
	struct verdicts expected = verdicts_under(enforce_with_libseccomp);
	struct verdicts actual = verdicts_under(enforce_ours);

	assert_int_equal(expected.errors[0][0][0], 0);
	assert_int_equal(expected.errors[1][0][0], EXDEV);
	assert_memory_equal(&actual, &expected, sizeof(actual));
}

static void test_a_misspelt_call_is_refused(void **state __maybe_unused)
{
	struct allow_rule rule = { .call = seccomp_syscall_resolve_name("raed") };

	assert_int_equal(allow_list_enforce(&rule, 1, EPERM), -EINVAL);
}

static void test_too_many_rules_are_refused(void **state __maybe_unused)
{
	static const struct allow_rule many[ALLOW_LIST_MAX_RULES + 1];

	assert_int_equal(allow_list_enforce(many, ARRAY_SIZE(many), EPERM), -E2BIG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_verdict_is_libseccomps),
		cmocka_unit_test(test_a_misspelt_call_is_refused),
		cmocka_unit_test(test_too_many_rules_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
