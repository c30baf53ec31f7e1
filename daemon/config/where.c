// SPDX-License-Identifier: GPL-2.0
/* Parses FIELD RELATION VALUE [&& FIELD RELATION VALUE]... */
#include <ctype.h>

#include "base/text.h"
#include "config/where.h"

#define SPACES " \t\r\n"

struct where_parser {
	const char *at;
	struct error *error;
};

static int expected(struct where_parser *parser, const char *what)
{
	if (!*parser->at)
		return error_set(parser->error, -EINVAL, "expected %s at the end", what);
	return error_set(parser->error, -EINVAL, "expected %s at '%s'", what, parser->at);
}

static void skip_spaces(struct where_parser *parser)
{
	parser->at += strspn(parser->at, SPACES);
}

static bool accept(struct where_parser *parser, const char *token)
{
	skip_spaces(parser);
	if (!text_starts_with(parser->at, token))
		return false;
	parser->at += strlen(token);
	return true;
}

static int take(struct where_parser *parser, size_t length, char *out, size_t size,
		const char *what)
{
	if (!length)
		return expected(parser, what);
	if (length >= size)
		return error_set(parser->error, -EINVAL, "%s can have %zu characters at most", what,
				 size - 1);
	memcpy(out, parser->at, length);
	out[length] = '\0';
	parser->at += length;
	return 0;
}

static int parse_field(struct where_parser *parser, struct comparison *comparison)
{
	size_t length = 0;

	skip_spaces(parser);
	while (isalnum((unsigned char)parser->at[length]) || parser->at[length] == '_' ||
	       parser->at[length] == '.')
		length++;
	return take(parser, length, comparison->field, sizeof(comparison->field), "a field's name");
}

static int parse_relation(struct where_parser *parser, struct comparison *comparison)
{
	static const struct {
		const char *token;
		enum relation relation;
	} relations[] = {
		{ "==", RELATION_EQUAL },      { "!=", RELATION_NOT_EQUAL },
		{ "<=", RELATION_LESS_EQUAL }, { ">=", RELATION_GREATER_EQUAL },
		{ "<", RELATION_LESS },	       { ">", RELATION_GREATER },
		{ "&", RELATION_SHARES_BITS },
	};

	skip_spaces(parser);
	for (size_t i = 0; i < ARRAY_SIZE(relations) && !text_starts_with(parser->at, "&&"); i++) {
		if (accept(parser, relations[i].token)) {
			comparison->relation = relations[i].relation;
			return 0;
		}
	}
	if (text_starts_with(parser->at, "->"))
		return error_set(parser->error, -EINVAL,
				 "only an argument itself can be compared, not a member of '%s'",
				 comparison->field);
	return expected(parser, "one of == != < <= > >= &");
}

static int parse_quoted(struct where_parser *parser, struct comparison *comparison)
{
	const char *start = parser->at;
	char quote = *parser->at++;
	size_t length = 0;

	for (; *parser->at != quote; parser->at++) {
		if (parser->at[0] == '\\' && (parser->at[1] == quote || parser->at[1] == '\\'))
			parser->at++;
		if (!*parser->at || length + 1 == sizeof(comparison->value))
			return error_set(parser->error, -EINVAL, "no closing quote after %s",
					 start);
		comparison->value[length++] = *parser->at;
	}
	comparison->value[length] = '\0';
	parser->at++;
	return 0;
}

static int parse_value(struct where_parser *parser, struct comparison *comparison)
{
	size_t length = 0;

	skip_spaces(parser);
	if (*parser->at == '"' || *parser->at == '\'')
		return parse_quoted(parser, comparison);
	/* Only plain ASCII goes bare, or a word processor's curly quotes would pass for a name. */
	while (isgraph((unsigned char)parser->at[length]) &&
	       !strchr("&|()=<>!\"'", parser->at[length]))
		length++;
	return take(parser, length, comparison->value, sizeof(comparison->value),
		    "a number, a name or text in straight quotes");
}

static int parse_comparison(struct where_parser *parser, struct comparison *comparison)
{
	int err = parse_field(parser, comparison);

	if (!err)
		err = parse_relation(parser, comparison);
	return err ?: parse_value(parser, comparison);
}

int where_parse(const char *text, struct where *where, struct error *error)
{
	struct where_parser parser = { text, error };
	int err;

	where->count = 0;
	skip_spaces(&parser);
	if (!*parser.at)
		return 0;
	do {
		if (where->count == WHERE_MAX_COMPARISONS)
			return error_set(error, -EINVAL, "more than %d comparisons",
					 WHERE_MAX_COMPARISONS);
		err = parse_comparison(&parser, &where->comparisons[where->count++]);
		if (err)
			return err;
	} while (accept(&parser, "&&"));

	if (accept(&parser, "||"))
		return error_set(error, -EINVAL, "there is no ||; give each case its own trigger");
	return *parser.at ? expected(&parser, "&&") : 0;
}

void where_conceal(char *error_text, size_t size)
{
	char *start = strstr(error_text, "where: ");

	if (!start)
		return;
	*start = '\0';
	text_append(error_text, size, "where: the filter cannot be used; brbed's log says why");
}
