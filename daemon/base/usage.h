/* SPDX-License-Identifier: GPL-2.0 */
/* How full a bounded table is. Ask on the thread that fills the table. */
#ifndef BRBED_USAGE_H
#define BRBED_USAGE_H

#include <stdint.h>

struct table_usage {
	const char *name;
	uint64_t used;
	uint64_t limit;
	uint64_t overflow; /* how often something did not fit */
};

#endif /* BRBED_USAGE_H */
