/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the traced code's own branches from those that an interrupt put among them. */
#ifndef BRBED_INTERRUPTS_H
#define BRBED_INTERRUPTS_H

#include "snapshot.h"

/* Sets each branch's is_aside, and snapshot->interrupted. */
void set_interrupts_aside(const struct branch_record *records, struct snapshot *snapshot);

#endif /* BRBED_INTERRUPTS_H */
