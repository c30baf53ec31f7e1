/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds source lines on a thread of its own. Reading a kernel's debug information takes seconds,
 * and a daemon's counts should not wait for that: its reports go out with function names, and
 * gain their lines as those arrive.
 */
#ifndef BRBED_SYMBOLISE_LINE_FINDER_H
#define BRBED_SYMBOLISE_LINE_FINDER_H

#include "symbolise/symboliser.h"

struct line_finder;

int line_finder_new(const struct objects *objects, const struct symboliser_options *options,
		    struct line_finder **line_finder, struct error *error);
void line_finder_free(struct line_finder *line_finder);

/* As names_hold(), for the names that line_finder_find() gives. */
struct names *line_finder_hold(struct line_finder *line_finder);

/*
 * Never waits. Returns NULL, and has the place looked up, if its full name is not yet in @held.
 * A place that @is_prominent goes ahead of all that are not.
 */
const struct place_name *line_finder_find(struct line_finder *line_finder, const struct names *held,
					  place_t place, bool is_return, bool is_prominent);

/* Waits up to @timeout_ns for the look-ups to end. Returns how many are left. */
size_t line_finder_wait(struct line_finder *line_finder, uint64_t timeout_ns);

/* Whether any name has arrived since the last line_finder_hold(). */
bool line_finder_has_news(struct line_finder *line_finder);
/* Marks the objects that it has yet to look at. */
void line_finder_mark_objects(struct line_finder *line_finder, struct object_marks *marks);

#endif /* BRBED_SYMBOLISE_LINE_FINDER_H */
