/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the conditions of one history in the order in which a reader should look at them. */
#ifndef BRBED_SUSPECTS_H
#define BRBED_SUSPECTS_H

#include "contrast/value.h"

struct suspect {
	const struct moment *moment;
	enum condition_role role;
};

struct suspects {
	size_t count;
	struct suspect all[CONTRAST_MAX_ROWS]; /* likeliest first */
	struct value value;		       /* room to work in */
};

/* The standings must be marked. @number is the group's value if the code chooses it, else NULL. */
void suspects_list(struct suspects *suspects, struct trail *trail, const int32_t *number);

#endif /* BRBED_SUSPECTS_H */
