/* SPDX-License-Identifier: GPL-2.0 */
/* What the fuzzers of text have in common. */
#ifndef BRBED_FUZZ_H
#define BRBED_FUZZ_H

#include <assert.h>
#include <locale.h>

#include "base/base.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* As main() does. */
static inline void fuzz_use_utf8(void)
{
	if (MB_CUR_MAX == 1 && !setlocale(LC_CTYPE, "C.UTF-8"))
		abort();
}

/* The input as an argument would bring it, in memory that ends where the text does. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);

	assert(text);
	fuzz_use_utf8();
	return text;
}

/* Bad input must end in status 2, and with a reason. */
static inline void assert_refusal(int err, const struct error *error)
{
	assert(err == -EINVAL);
	assert(error->text[0]);
}

#endif /* BRBED_FUZZ_H */
