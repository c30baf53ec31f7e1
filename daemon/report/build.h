/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a finished report out of tallies, by sorting and naming their rows. */
#ifndef BRBED_REPORT_BUILD_H
#define BRBED_REPORT_BUILD_H

#include "base/base.h"
#include "report.h"

/* The counts come apart from the stream, whose own may be in use by the capture thread. */
struct report_input {
	const struct stream *stream;
	const struct tally *tally;
	const uint64_t *hits;
};

struct report_request {
	struct pipeline *pipeline;
	const struct report_input *inputs;
	size_t nr_inputs;
	size_t limit; /* rows of each kind, or 0 for all */
	bool paths_only;
};

/* The report refers to nothing in the request, and any thread may read or free it. */
int report_build(const struct report_request *request, struct report **report);
void report_free(struct report *report);
DEFINE_CLEANUP(struct report *, report_free)

#endif /* BRBED_REPORT_BUILD_H */
