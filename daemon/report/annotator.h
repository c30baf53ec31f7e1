/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds source lines on a thread of its own. Reading a kernel's debug information takes seconds,
 * and a daemon's counts should not wait for that: its reports go out with function names, and
 * gain their lines as those arrive.
 */
#ifndef BRBED_ANNOTATOR_H
#define BRBED_ANNOTATOR_H

#include "symbolise/symboliser.h"

struct annotator;

int annotator_new(const struct objects *objects, const struct symboliser_options *options,
		  struct annotator **annotator, struct error *error);
void annotator_free(struct annotator *annotator);

/* As names_hold(), for the names that annotator_find() gives. */
struct names *annotator_hold(struct annotator *annotator);

/*
 * Never waits. Returns NULL, and has the place looked up, if its full name is not yet in @held.
 * A place that @is_prominent goes ahead of all that are not.
 */
const struct place_name *annotator_find(struct annotator *annotator, const struct names *held,
					place_t place, bool is_return, bool is_prominent);

/* Waits up to @timeout_ns for the look-ups to end. Returns how many are left. */
size_t annotator_wait(struct annotator *annotator, uint64_t timeout_ns);

/* Whether any name has arrived since the last annotator_hold(). */
bool annotator_has_news(struct annotator *annotator);
/* Marks the objects that it has yet to look at. */
void annotator_mark_objects(struct annotator *annotator, struct object_marks *marks);

#endif /* BRBED_ANNOTATOR_H */
