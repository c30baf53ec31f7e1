/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the condition that committed the code to a value, by trying the ways that it did not go. */
#ifndef BRBED_ORIGIN_H
#define BRBED_ORIGIN_H

#include "contrast/value.h"

/*
 * Its moment in the function that loaded @value, no later than @newest, or NO_MOMENT. The standings
 * must be marked.
 */
int origin_of(struct trail *trail, const struct value *value, int newest);

#endif /* BRBED_ORIGIN_H */
