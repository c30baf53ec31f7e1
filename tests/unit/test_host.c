// SPDX-License-Identifier: GPL-2.0
/* Lists of CPUs, and which kernels are safe to arm. */
#include "unit.h"

#include "host/host.h"

TEST(cpu_lists_may_have_holes)
{
	struct cpu_mask mask;

	assert_int_equal(cpu_mask_parse("0,3-7,255\n", &mask), 0);
	assert_int_equal(cpu_mask_count(&mask), 7);
	assert_true(cpu_mask_has(&mask, 3) && cpu_mask_has(&mask, 7) && cpu_mask_has(&mask, 255));
	assert_false(cpu_mask_has(&mask, 2) || cpu_mask_has(&mask, 8) ||
		     cpu_mask_has(&mask, UINT32_MAX));
	assert_int_equal(cpu_mask_parse("0-8192", &mask), -ERANGE);
	assert_int_equal(cpu_mask_parse("x", &mask), -EINVAL);
}

TEST(releases_from_6_19_to_7_2_8_oops)
{
	static const char *const unsafe[] = { "6.19",	  "6.19.0-rc1", "7.0.12+deb13-arm64",
					      "7.1.1000", "7.2-rc3",	"7.2.8" };
	static const char *const safe[] = { "6.17.4", "6.18.55", "7.2.9", "7.2.11+deb13",
					    "7.3.0",  "8.0",	 "" };

	for (size_t i = 0; i < ARRAY_SIZE(unsafe); i++)
		assert_true(release_oopses_when_armed(unsafe[i]));
	for (size_t i = 0; i < ARRAY_SIZE(safe); i++)
		assert_false(release_oopses_when_armed(safe[i]));
}

TEST(releases_without_the_fix_leak_records)
{
	static const char *const leaky[] = { "6.2", "6.17.0-5-generic", "6.18", "6.18.54+deb13",
					     "7.2.8" };
	static const char *const sound[] = { "6.1.0-40-amd64", "6.18.55", "7.2.9", "7.3.0" };

	for (size_t i = 0; i < ARRAY_SIZE(leaky); i++)
		assert_true(release_leaks_records(leaky[i]));
	for (size_t i = 0; i < ARRAY_SIZE(sound); i++)
		assert_false(release_leaks_records(sound[i]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cpu_lists_may_have_holes),
		cmocka_unit_test(releases_from_6_19_to_7_2_8_oops),
		cmocka_unit_test(releases_without_the_fix_leak_records),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
