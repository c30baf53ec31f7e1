/* SPDX-License-Identifier: GPL-2.0 */
/* cmocka, with the headers that it needs first. */
#ifndef BRBED_UNIT_H
#define BRBED_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/base.h"

#define TEST(name) static void name(void **state __maybe_unused)

#define assert_contains(text, part)                                          \
	do {                                                                 \
		if (!strstr(text, part))                                     \
			fail_msg("\"%s\" does not hold \"%s\"", text, part); \
	} while (0)

#endif /* BRBED_UNIT_H */
