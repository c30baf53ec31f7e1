// SPDX-License-Identifier: GPL-2.0
/*
 * Frees the objects that nothing refers to any more. A place goes from a mapping to the newest
 * tally and from there to the others, so those can be marked first, while capture goes on.
 */
#include "aggregate/examples.h"
#include "aggregate/past.h"
#include "normalise/normaliser.h"
#include "pins/pins.h"
#include "pipeline/pipeline.h"
#include "symbolise/line_finder.h"

static void mark_table(const struct table *table, struct object_marks *marks)
{
	objects_mark_places(marks, table->rows, (size_t)table->used * table->row_size);
}

static void mark_tally(const struct tally *tally, struct object_marks *marks)
{
	if (!tally)
		return;
	mark_table(&tally->groups, marks);
	mark_table(&tally->paths, marks);
	mark_table(&tally->edges, marks);
	mark_table(&tally->runs, marks);
	mark_table(&tally->histories, marks);
}

struct object_marks *reclaim_begin(const struct pipeline *pipeline)
{
	struct object_marks *marks =
		objects_want_sweep(pipeline->objects) ? calloc(1, sizeof(*marks)) : NULL;

	for (size_t i = 0; marks && i < pipeline->nr_streams; i++) {
		const struct stream *stream = pipeline->streams[i];

		mark_tally(stream->total, marks);
		for (size_t j = 0; stream->past && j < stream->past->windows.count; j++)
			mark_tally(stream->past->windows.items[j].tally, marks);
	}
	if (marks && pipeline->line_finder)
		line_finder_mark_objects(pipeline->line_finder, marks);
	return marks;
}

void reclaim_finish(struct pipeline *pipeline, struct object_marks *marks)
{
	if (!marks)
		return;
	for (size_t i = 0; i < pipeline->nr_streams; i++) {
		const struct stream *stream = pipeline->streams[i];

		mark_tally(stream->tally, marks);
		mark_tally(stream->sealed, marks);
		if (stream->examples)
			examples_mark_objects(stream->examples, marks);
	}
	mappings_mark_objects(pipeline->mappings, marks);
	pins_mark_objects(pipeline->objects, marks);
	objects_sweep(pipeline->objects, marks);
	normaliser_forget_places(pipeline->normaliser);
	free(marks);
}
