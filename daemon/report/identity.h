/* SPDX-License-Identifier: GPL-2.0 */
/* What a path is called: its id for machines, and its site for people. See docs/api.md. */
#ifndef BRBED_REPORT_IDENTITY_H
#define BRBED_REPORT_IDENTITY_H

#include "report.h"

#define PLACE_MAX_TEXT 512

/* These take the frames for the path where it has no branches. */
uint64_t path_id(const struct report_path *path);
/* @hook is the place where the traced code entered the probe, or NULL. */
const struct place_name *path_site(const struct report_path *path, const struct trigger *trigger,
				   const struct place_name *hook);

/* "function+0x1c", or "file.so+0x4a1c" where there is no symbol. Returns @text. */
char *place_text(const struct place_name *place, char text[PLACE_MAX_TEXT]);

bool same_function(const struct place_name *a, const struct place_name *b);

#endif /* BRBED_REPORT_IDENTITY_H */
