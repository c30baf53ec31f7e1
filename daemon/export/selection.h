/* SPDX-License-Identifier: GPL-2.0 */
/* Which of a report's rows an export takes. */
#ifndef BRBED_EXPORT_SELECTION_H
#define BRBED_EXPORT_SELECTION_H

#include "export/export.h"

static inline bool group_is_selected(const struct export_options *options, const char *group)
{
	return !options->group || (group && !strcmp(group, options->group));
}

/* Only the last part of the path counts, since the user may have a copy of the file elsewhere. */
static inline bool binary_is_selected(const struct export_options *options,
				      const struct place_name *place)
{
	return place && place_is_mapped(place->place) &&
	       (!options->binary || !strcmp(basename(options->binary), basename(place->object)));
}

/* Adds a sentence to @warning. */
void export_warn(struct error *warning, const char *format, ...) __printf(2, 3);

/* Starts @warning, with what holds for every format. */
void export_begin(const struct report *report, struct error *warning);

/* Explains that @options left no row. */
static inline int export_nothing_selected(const struct export_options *options, struct error *error)
{
	return error_set(error, -ENODATA, "nothing to export: nothing was captured%s%s%s%s",
			 options->binary ? " in " : "", options->binary ?: "",
			 options->group ? " for the group " : "", options->group ?: "");
}

#endif /* BRBED_EXPORT_SELECTION_H */
