/* SPDX-License-Identifier: GPL-2.0 */
/* Each group's deciding conditions, as JSON and in words. */
#ifndef BRBED_RENDER_CONTRAST_H
#define BRBED_RENDER_CONTRAST_H

#include "render/json_value.h"
#include "render/view.h"

struct page;

/* Prints a comma and the member "contrast". */
void json_print_contrast(struct json *json, const struct report_trigger *trigger,
			 const struct view *view);
void text_print_contrast(const struct page *page);

#endif /* BRBED_RENDER_CONTRAST_H */
