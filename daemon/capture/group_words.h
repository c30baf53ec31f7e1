/* SPDX-License-Identifier: GPL-2.0 */
/* All that it takes to spell a trigger's groups, without the kernel's types. Plain data. */
#ifndef BRBED_CAPTURE_GROUP_WORDS_H
#define BRBED_CAPTURE_GROUP_WORDS_H

#include "pipeline/pipeline.h"
#include "privileged/resolve/fields.h"

struct group_word {
	uint64_t value;
	char name[120];
};

struct group_words {
	enum field_kind kind;
	bool is_signed;
	bool is_pointer;
	bool has_errors; /* a small negative number is an errno, as it is in the kernel */
	size_t count;
	struct group_word enumerators[];
};

/* It copies @words. */
struct group_namer *group_namer_new(const struct group_words *words);

#endif /* BRBED_CAPTURE_GROUP_WORDS_H */
