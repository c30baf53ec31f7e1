/* SPDX-License-Identifier: GPL-2.0 */
/* Which rows of a report a reader asked for, and how they should look. */
#ifndef BRBED_RENDER_VIEW_H
#define BRBED_RENDER_VIEW_H

#include "base/base.h"
#include "report.h"

enum edge_order {
	ORDER_COUNT,
	ORDER_MISPREDICTED,
	ORDER_CYCLES
};

struct view {
	size_t limit;	    /* rows of each kind, or 0 for all */
	const char *group;  /* or NULL for all */
	const char *binary; /* the object to export, or NULL */
	enum edge_order order;
	bool colour;
};

static inline bool view_has_group(const struct view *view, const char *group)
{
	return !view->group || (group && !strcmp(view->group, group));
}

static inline bool view_is_full(const struct view *view, size_t rows)
{
	return view->limit && rows >= view->limit;
}

#endif /* BRBED_RENDER_VIEW_H */
