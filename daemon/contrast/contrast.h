/* SPDX-License-Identifier: GPL-2.0 */
/* Ranks, for each group, the conditions that decide it. docs/contrast.md tells the method. */
#ifndef BRBED_CONTRAST_CONTRAST_H
#define BRBED_CONTRAST_CONTRAST_H

#include "aggregate/histories.h"
#include "isa/isa.h"
#include "report.h"

#define CONTRAST_MAX_ROWS 8 /* for one group */

/* Where code comes from. */
struct code_source {
	/*
	 * Gives a piece that holds @place, with places for addresses, and returns its instruction
	 * set; or NULL. The bytes must last as long as the contrast.
	 */
	const struct instruction_set *(*read)(void *context, place_t place, struct code *code);
	/* The start of the function that holds @place, or PLACE_HIDDEN. */
	place_t (*function_at)(void *context, place_t place);
	void *context;
};

struct contrast_setting {
	bool at_return;	  /* the hook is a function's return */
	bool by_result;	  /* and the group is what it returns */
	bool is_unbroken; /* every taken branch was recorded, up to the hook */

	struct code_source code;
};

struct ranked_condition {
	place_t place;
	struct evidence evidence;
};

struct contrast;

/* The histories may be of any length. They and @setting must outlive it. NULL for want of memory. */
struct contrast *contrast_new(const struct history *histories, size_t count,
			      const struct contrast_setting *setting);
void contrast_free(struct contrast *contrast);
DEFINE_CLEANUP(struct contrast *, contrast_free)

/*
 * Returns how many @ranked it filled, best first. With @is_code, the group's value is one that
 * the traced code chooses, such as an errno, and not one that it is given, such as a pid.
 */
size_t contrast_rank(struct contrast *contrast, const struct group *group, bool is_code,
		     struct ranked_condition ranked[CONTRAST_MAX_ROWS]);

#endif /* BRBED_CONTRAST_CONTRAST_H */
