// SPDX-License-Identifier: GPL-2.0
/* Ring records made of a recording's branches. */
#include "recording/recording.h"
#include "stock.h"

struct collector {
	struct snapshot_sink sink;
	struct stock *stock;
};

static void collect(struct snapshot_sink *sink, const struct stream *stream __maybe_unused,
		    const struct raw_snapshot *raw, struct snapshot *snapshot,
		    const struct group *group __maybe_unused)
{
	struct stock *stock = ((struct collector *)sink)->stock;
	struct full_record *record = &stock->records[stock->count];
	struct record_header *header = &record->header;

	if (stock->count == STOCK_MAX_RECORDS)
		return;
	if (!header->nr_tags || header->pid != raw->pid)
		*header = (struct record_header){ .wanted = 1, .nr_tags = 1, .pid = raw->pid };
	for (uint32_t i = 0; i < snapshot->nr_branches && header->nr_branches < RECORD_MAX_BRANCHES;
	     i++)
		record->branches[header->nr_branches++] =
			raw->records[snapshot->branches[i].record];
	stock->count += header->nr_branches == RECORD_MAX_BRANCHES;
}

int stock_fill(struct stock *stock, struct pipeline *pipeline, const char *path,
	       struct error *error)
{
	struct collector collector = { .sink.write = collect, .stock = stock };
	int err;

	sink_add(pipeline, &collector.sink);
	err = recording_load(pipeline, &(struct recording_options){ .path = path }, error);
	sink_remove(pipeline, &collector.sink);
	if (!err && !stock->count)
		return error_set(error, -ENODATA, "%s has too few branches", path);
	return err;
}
