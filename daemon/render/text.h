/* SPDX-License-Identifier: GPL-2.0 */
/* A report for a person to read. */
#ifndef BRBED_RENDER_TEXT_H
#define BRBED_RENDER_TEXT_H

#include "render/view.h"

void text_report(FILE *out, const struct report *report, const struct view *view);

#endif /* BRBED_RENDER_TEXT_H */
