/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording says about itself: a file in its header and features, a pipe in records. */
#ifndef BRBED_HEADER_H
#define BRBED_HEADER_H

#include "recording/build_ids.h"
#include "recording/events.h"
#include "recording/notes.h"

/* Starts zeroed. */
struct header {
	struct events events;
	struct build_ids build_ids;
	struct notes notes;
	uint64_t data_size; /* or RECORDS_TO_THE_END */
	uint32_t nr_cpus;
	bool has_instruction_trace;
	bool has_wall_clock;
	uint64_t wall_clock_shift; /* add it to a record's time */
	struct error damage;	   /* what is wrong although the data can be read; or empty */
};

/* Leaves @input at the first record. */
int header_read(struct header *header, struct input *input, struct error *error);
/* Takes what one of perf's own records says about the recording. */
int header_take_record(struct header *header, struct record record, struct error *error);
void header_destroy(struct header *header);

#endif /* BRBED_HEADER_H */
