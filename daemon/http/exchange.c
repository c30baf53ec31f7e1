// SPDX-License-Identifier: GPL-2.0
/* One request, on its way to becoming a finished reply. */
#include "http/exchange.h"
#include "render/json.h"

static unsigned int write_body(struct exchange *exchange, struct publisher *publisher)
{
	/* What is quick has limits of its own, such as max_series, and a scrape must not fail. */
	size_t limit = exchange->query.route->flags & ROUTE_IS_QUICK ?
			       SIZE_MAX :
			       publisher->summary.status.settings.reply_limit;
	struct reply *reply = &exchange->reply;
	unsigned int status;
	int err;

	reply->body = body_open(&exchange->body, limit);
	if (!reply->body)
		return error_set(&reply->problem, HTTP_FAILED, "out of memory");
	status = route_answer(publisher, &exchange->query, reply);
	err = body_close(&exchange->body, reply->body);
	if (err == -EFBIG)
		return error_set(
			&reply->problem, HTTP_UNPROCESSABLE,
			"the reply would be over %zu MiB; ask for less with limit, group or window, or raise memory_limit",
			limit >> 20);
	if (err)
		return error_set(&reply->problem, HTTP_FAILED, "out of memory");
	return status;
}

void exchange_answer(struct exchange *exchange, struct publisher *publisher)
{
	exchange->status = write_body(exchange, publisher);
	if (exchange->status != HTTP_OK)
		body_destroy(&exchange->body);
	else if (exchange->accepts_gzip && !exchange->reply.is_compressed)
		exchange->is_gzipped = !body_gzip(&exchange->body);
}

int exchange_explain(struct exchange *exchange, const char *title)
{
	FILE *out = body_open(&exchange->body, SIZE_MAX);
	int err;

	if (!out)
		return -ENOMEM;
	exchange->reply.content_type = "application/problem+json";
	err = json_problem(out, exchange->status, title, exchange->reply.problem.text);
	return body_close(&exchange->body, out) ?: err;
}

void exchange_free(struct exchange *exchange)
{
	if (!exchange)
		return;
	body_destroy(&exchange->body);
	free(exchange);
}
