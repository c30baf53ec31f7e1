// SPDX-License-Identifier: GPL-2.0
/*
 * A decoded URL, PATH?KEY=VALUE&..., answered by a daemon with one small trigger. The same bytes
 * also serve as each header that brbed reads itself.
 */
#include <cJSON.h>

#include "aggregate/past.h"
#include "http/access.h"
#include "http/exchange.h"
#include "perf/branches.h"

#include "recording/recording.h"
#include "fuzz.h"

#define CODE 0x400000

static struct publisher publisher = PUBLISHER_INIT;

/* A recording, with a past as a live trigger has, so that every route can answer. */
static void add_stream(struct pipeline *pipeline)
{
	const struct branch_record record = { .from = CODE, .to = CODE + 8, .type = PERF_BR_COND };
	const struct trigger trigger = { .name = "t", .kind = &recording_kind, .depth = 8 };
	struct stream *stream;
	struct error error;
	struct mark now;

	assert(!stream_new(pipeline, &trigger, SOURCE_RECORDING, 1 << 20, &stream, &error));
	pipeline->streams[pipeline->nr_streams++] = stream;
	pipeline_feed(pipeline, stream,
		      &(struct raw_snapshot){ .nr_records = 1, .records = &record }, NULL);
	stream->total = tally_copy(stream->tally, SIZE_MAX);
	stream->sealed = tally_copy(stream->tally, SIZE_MAX);
	stream->past = past_new(monotonic_ns() - NS_PER_SEC);
	now = (struct mark){ monotonic_ns(), .hits[OUTCOME_CAPTURED] = 1 };
	assert(!past_add(stream->past, stream->sealed, &now, UINT64_MAX));
}

static void start(void)
{
	const struct server_config server = { .memory_limit = 16 << 20,
					      .expose = EXPOSE_ADDRESSES | EXPOSE_PROCESSES };
	struct error error;

	assert(!publisher_open(&publisher, &server, &(struct symboliser_options){}, false, &error));
	add_stream(publisher.pipeline);
	publisher.settings.history = 3600;
	assert(!publisher_start(&publisher, &error));
}

static void split(char *url, struct request *request)
{
	request->path = strsep(&url, "?");
	while (url && request->nr_parameters < REQUEST_MAX_PARAMETERS) {
		char *value = strsep(&url, "&");

		request->parameters[request->nr_parameters].key = strsep(&value, "=");
		request->parameters[request->nr_parameters++].value = value ?: "";
	}
}

static void assert_json(const struct body *body)
{
	char *text __cleanup(free) = strndup(body->bytes.items, body->bytes.count);
	cJSON *document = cJSON_ParseWithOpts(text, NULL, true);

	assert(cJSON_IsObject(document));
	assert(mbstowcs(NULL, text, 0) != (size_t)-1);
	cJSON_Delete(document);
}

static void answer(struct exchange *exchange)
{
	const struct query *query = &exchange->query;

	exchange->query.connections.name = "connections";
	assert(query->view.limit <= 100000);
	assert(query->window <= 30 * 86400 && query->baseline <= 30 * 86400);
	exchange_answer(exchange, &publisher);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct exchange *exchange __cleanup(exchange_free) = calloc(1, sizeof(*exchange));
	char *text __cleanup(free) = fuzz_text(data, size);
	struct request request = {};

	if (!publisher.pipeline)
		start();
	assert(!accepts_gzip(text) || strcasestr(text, "gzip") || strchr(text, '*'));
	assert(!has_token(text, "secret") || strstr(text, " secret"));
	assert(!is_local_host(text) || strchr("lL1[", *text));

	split(text, &request);
	exchange->status = query_parse(&request, &exchange->query, &exchange->reply.problem);
	if (exchange->status == HTTP_OK)
		answer(exchange);
	if (exchange->status != HTTP_OK) {
		assert(exchange->status / 100 == 4 || !strcmp(request.path, "/healthz"));
		assert(exchange->reply.problem.text[0] && !exchange_explain(exchange, "title"));
	}
	if (strstr(exchange->reply.content_type, "json"))
		assert_json(&exchange->body);
	return 0;
}
