// SPDX-License-Identifier: GPL-2.0
/* The main thread's side of the desk. */
#include "http/privacy.h"
#include "publish/recall.h"

/* However many clients ask for snapshots, capture waits for a twentieth of the time at most. */
#define REST_PER_HOLD 20

struct copying {
	struct example_copy *example_copy;
	const struct examples *examples;
	uint64_t took_ns;
};

static void copy_examples(void *context)
{
	struct copying *copying = context;
	uint64_t start_ns = monotonic_ns();

	example_copy_fill(copying->example_copy, copying->examples);
	copying->took_ns = monotonic_ns() - start_ns;
}

static int recall_snapshots(struct publisher *publisher, const struct stream *stream,
			    const struct excerpt_request *request, struct excerpt *excerpt)
{
	struct example_copy *example_copy __cleanup(example_copy_free) =
		example_copy_new(stream->examples);
	struct copying copying = { example_copy, stream->examples, 0 };

	if (!example_copy)
		return -ENOMEM;
	if (publisher->capture)
		capture_sync(publisher->capture, copy_examples, &copying);
	else
		copy_examples(&copying);
	publisher->desk_opens_ns =
		monotonic_ns() + MIN(REST_PER_HOLD * copying.took_ns, NS_PER_SEC);
	return excerpt_snapshots(excerpt, &(struct snapshot_search){ publisher->pipeline, stream,
								     example_copy, request,
								     publisher->settings.expose });
}

static struct stream *find_stream(const struct pipeline *pipeline, const char *name)
{
	for (size_t i = 0; i < pipeline->nr_streams; i++)
		if (!strcmp(pipeline->streams[i]->trigger.name, name))
			return pipeline->streams[i];
	return NULL;
}

static bool must_withhold(const struct publisher *publisher, const struct excerpt_request *request)
{
	return request->is_strangers && privacy_is_on(&publisher->settings);
}

static int fill(struct publisher *publisher, const struct excerpt_request *request,
		struct excerpt *excerpt)
{
	struct pipeline *pipeline = publisher->pipeline;
	struct stream *stream;

	if (!request->trigger)
		return excerpt_window(excerpt, pipeline, pipeline->streams, pipeline->nr_streams,
				      request->window);
	stream = find_stream(pipeline, request->trigger);
	if (!stream)
		return -ENOENT;
	if (stream->privacy != PRIVACY_PUBLIC && must_withhold(publisher, request) &&
	    request->kind != EXCERPT_WINDOW && request->kind != EXCERPT_TIMELINE)
		return -EACCES;
	switch (request->kind) {
	case EXCERPT_DIFF:
		return excerpt_diff(excerpt, pipeline, stream, request);
	case EXCERPT_TIMELINE:
		excerpt_timeline(excerpt, stream, request->window);
		return 0;
	case EXCERPT_SNAPSHOTS:
		return recall_snapshots(publisher, stream, request, excerpt);
	default:
		return excerpt_window(excerpt, pipeline, &stream, 1, request->window);
	}
}

int publisher_recall(void *context, const struct excerpt_request *request, struct excerpt **result)
{
	struct excerpt *excerpt __cleanup(excerpt_free) = calloc(1, sizeof(*excerpt));
	struct publisher *publisher = context;
	int err = excerpt ? fill(publisher, request, excerpt) : -ENOMEM;

	/* Naming takes the line_finder's news, which the report on the shelf has yet to get. */
	publisher->is_stale |= publisher->capture && request->kind != EXCERPT_TIMELINE;
	if (err)
		return err;
	if (excerpt->window && must_withhold(publisher, request))
		privacy_withhold(excerpt->window);
	*result = take_ptr(excerpt);
	return 0;
}
