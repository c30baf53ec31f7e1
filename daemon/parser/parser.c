// SPDX-License-Identifier: GPL-2.0
/* Starts the parser, asks it, and ends it when it misbehaves. */
#include "parser/parser.h"

/* No file has a part in a start, so a slow one means only that the machine is busy. */
#define START_TIMEOUT_NS (60 * NS_PER_SEC)
#define START_RETRY_NS	 (60 * NS_PER_SEC)

/*
 * Turns the process into the child before main() runs, so that whichever program links the
 * symboliser can be its own parser. glibc hands constructors the arguments.
 */
static void __attribute__((constructor)) become_parser(int argc, char **argv)
{
	if (argc == 1 && !strcmp(argv[0], SANDBOX_NAME))
		_exit(parser_serve());
}

struct parser *parser_new(uint32_t timeout_ms)
{
	struct parser *parser = calloc(1, sizeof(*parser));

	if (parser)
		parser->timeout_ms = timeout_ms ?: PARSER_TIMEOUT_MS;
	return parser;
}

void parser_free(struct parser *parser)
{
	if (parser)
		sandbox_stop(&parser->sandbox);
	free(parser);
}

void parser_reset(struct parser *parser)
{
	sandbox_stop(&parser->sandbox);
	parser->life++;
}

static int read_reply(struct parser *parser, enum request_kind kind)
{
	ssize_t size = sandbox_receive(&parser->sandbox, &parser->reply, sizeof(parser->reply),
				       parser->deadline_ns);

	if (size < 0)
		return size;
	return reply_check(&parser->reply, size, kind) ? -EPIPE : 0;
}

/* The child's first message says whether it could lock itself in. */
static int start(struct parser *parser)
{
	int err;

	if (monotonic_ns() < parser->retry_ns)
		return -ECHILD;
	parser->deadline_ns = monotonic_ns() + START_TIMEOUT_NS;
	err = sandbox_start(&parser->sandbox);
	err = err ?: read_reply(parser, REQUEST_CLOSE);
	err = err ?: parser->reply.err;
	if (!err)
		return 0;

	if (!parser->retry_ns)
		log_warning("no names from ELF files: cannot start their parser under seccomp: %s",
			    strerror(-err));
	parser->retry_ns = monotonic_ns() + START_RETRY_NS;
	parser_reset(parser);
	return -ECHILD;
}

static int receive(struct parser *parser, enum request_kind kind)
{
	int err = read_reply(parser, kind);

	if (!err)
		return 0;
	parser->life++;
	return sandbox_stop(&parser->sandbox) ? -EAGAIN : err;
}

int parser_ask(struct parser *parser, const struct parser_request *request, int fd)
{
	size_t size = offsetof(struct parser_request, text) + strlen(request->text) + 1;

	if (!parser->sandbox.pid && start(parser))
		return -ECHILD;
	if (sandbox_send(&parser->sandbox, request, size, fd)) {
		parser_reset(parser);
		return -EAGAIN;
	}
	parser->deadline_ns = monotonic_ns() + parser_timeout_ns(parser);
	return receive(parser, request->kind);
}

int parser_more(struct parser *parser)
{
	return receive(parser, REQUEST_FIND);
}

void parser_identify(struct parser *parser, int fd, struct object *object)
{
	const struct build_id *id = &parser->reply.facts.build_id;

	if (parser_ask(parser, &(struct parser_request){ .kind = REQUEST_OPEN }, fd) ||
	    parser->reply.err)
		return;
	object->build_id_size = id->size;
	memcpy(object->build_id, id->bytes, id->size);
}
