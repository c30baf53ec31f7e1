// SPDX-License-Identifier: GPL-2.0
/* Triggers, branch filters and addresses, as users type them. */
#include <linux/perf_event.h>

#include "base/text.h"
#include "config/spelling.h"

/* Below this, the CPU would do little but take samples. */
#define MIN_SAMPLE_PERIOD 1000

static const struct kind {
	const char *names[4];
	enum trigger_kind kind;
	const char *usage;
} kinds[] = {
	{ { "tracepoint", "t", "tp" }, TRIGGER_TRACEPOINT, "CATEGORY:NAME" },
	{ { "fentry", "kfunc", "f" }, TRIGGER_FENTRY, "fentry:FUNCTION" },
	{ { "fexit", "kretfunc", "fr" }, TRIGGER_FEXIT, "fexit:FUNCTION" },
	{ { "kprobe", "k" }, TRIGGER_KPROBE, "kprobe:FUNCTION" },
	{ { "kretprobe", "kr" }, TRIGGER_KRETPROBE, "kretprobe:FUNCTION" },
	{ { "uprobe", "u" }, TRIGGER_UPROBE, "uprobe:PATH:FUNCTION" },
	{ { "uretprobe", "ur" }, TRIGGER_URETPROBE, "uretprobe:PATH:FUNCTION" },
	{ { "sample" }, TRIGGER_SAMPLE, "sample:cycles:PERIOD or sample:branches:PERIOD" },
};

const char *trigger_kind_name(enum trigger_kind kind)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].kind == kind)
			return kinds[i].names[0];
	return "recording";
}

/* Moves @text past the kind. With none named, it is a tracepoint. */
static const struct kind *take_kind(char **text)
{
	size_t length = strcspn(*text, ":");

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && (*text)[length]; i++) {
		for (const char *const *name = kinds[i].names; *name; name++) {
			if (strlen(*name) == length && !strncasecmp(*text, *name, length)) {
				*text += length + 1;
				return &kinds[i];
			}
		}
	}
	return &kinds[0];
}

/* A path may hold a colon, and so may a C++ name, but only in pairs. */
static char *last_single_colon(char *text)
{
	char *found = NULL;

	for (char *colon = text; (colon = strchr(colon, ':')); colon += strspn(colon, ":"))
		if (colon[1] != ':')
			found = colon;
	return found;
}

static int parse_sample(struct trigger *trigger, char *event, const char *period,
			struct error *error)
{
	if (strcasecmp(event, "cycles") != 0 && strcasecmp(event, "branches") != 0)
		return error_set(error, -EINVAL, "'%s' cannot be sampled; use cycles or branches",
				 event);
	if (text_to_number(period, INT64_MAX, &trigger->period) ||
	    trigger->period < MIN_SAMPLE_PERIOD)
		return error_set(
			error, -EINVAL,
			"the period '%s' is not a whole number of at least %d; try 1000003", period,
			MIN_SAMPLE_PERIOD);
	return text_copy(trigger->target, sizeof(trigger->target),
			 strcasecmp(event, "cycles") ? "branches" : "cycles");
}

static bool scope_is_valid(enum trigger_kind kind, const char *scope)
{
	switch (kind) {
	case TRIGGER_UPROBE:
	case TRIGGER_URETPROBE:
		return *scope;
	case TRIGGER_TRACEPOINT:
	case TRIGGER_SAMPLE:
		return *scope && !strchr(scope, ':');
	default:
		return !strchr(scope, ':');
	}
}

int trigger_parse(struct trigger *trigger, const char *text, struct error *error)
{
	char copy[TRIGGER_MAX_TEXT], *scope = copy, *target;
	const struct kind *kind;

	if (text_copy(copy, sizeof(copy), text))
		return error_set(error, -EINVAL, "a trigger can have %d characters at most",
				 TRIGGER_MAX_TEXT - 1);
	memcpy(trigger->on, copy, strlen(copy) + 1);
	kind = take_kind(&scope);
	trigger->kind = kind->kind;

	target = last_single_colon(scope);
	if (target) {
		*target++ = '\0';
	} else {
		target = scope;
		scope += strlen(scope);
	}
	scope = text_trim(scope);
	target = text_trim(target);
	if (!*target || !scope_is_valid(kind->kind, scope))
		return error_set(
			error, -EINVAL,
			"'%s' is not a trigger: write %s (`brbed list` shows what there is)", text,
			kind->usage);
	if (kind->kind == TRIGGER_SAMPLE)
		return parse_sample(trigger, scope, target, error);
	if (text_copy(trigger->target, sizeof(trigger->target), target))
		return error_set(error, -EINVAL,
				 "a function or tracepoint can have %d characters at most",
				 TRIGGER_MAX_WORD - 1);
	return text_copy(trigger->scope, sizeof(trigger->scope), scope);
}

static const struct {
	const char *word;
	uint32_t bits;
} branch_words[] = {
	{ "any", PERF_SAMPLE_BRANCH_ANY },
	{ "any_call", PERF_SAMPLE_BRANCH_ANY_CALL },
	{ "any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN },
	{ "call", PERF_SAMPLE_BRANCH_CALL },
	{ "ind_call", PERF_SAMPLE_BRANCH_IND_CALL },
	{ "ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP },
	{ "ind_jump", PERF_SAMPLE_BRANCH_IND_JUMP }, /* as brbed's own output spells it */
	{ "cond", PERF_SAMPLE_BRANCH_COND },
	{ "u", PERF_SAMPLE_BRANCH_USER },
	{ "k", PERF_SAMPLE_BRANCH_KERNEL },
	{ "save_type", 0 }, /* always on */
	{ "priv", 0 },
};

static int parse_branch_word(const char *word, uint32_t *branches, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(branch_words); i++) {
		if (!strcasecmp(word, branch_words[i].word)) {
			*branches |= branch_words[i].bits;
			return 0;
		}
	}
	return error_set(
		error, -EINVAL,
		"'%s' is not a branch filter; join any of these with commas: any, any_call, any_ret, call, ind_call, ind_jmp, cond, u, k",
		word);
}

int branches_parse(const char *text, uint32_t *branches, struct error *error)
{
	char *copy __cleanup(free) = strdup(text), *rest, *word;
	uint32_t bits = 0;

	if (!copy)
		return error_no_memory(error);
	for (word = strtok_r(copy, ", \t", &rest); word; word = strtok_r(NULL, ", \t", &rest)) {
		int err = parse_branch_word(word, &bits, error);

		if (err)
			return err;
	}
	*branches = bits;
	return 0;
}

int endpoint_parse(const char *address, struct endpoint *endpoint, struct error *error)
{
	const char *colon = strrchr(address, ':');
	int length = colon ? colon - address : 0;
	bool bracketed = length >= 2 && *address == '[' && colon[-1] == ']';
	uint64_t port;

	*endpoint = (struct endpoint){ .local.sun_family = AF_UNIX };
	if (text_starts_with(address, UNIX_PREFIX)) {
		char *path = endpoint->local.sun_path;

		if (text_copy(path, sizeof(endpoint->local.sun_path),
			      address + strlen(UNIX_PREFIX)) ||
		    !*path)
			return error_set(error, -EINVAL, "a socket's path must have 1 to %zu bytes",
					 sizeof(endpoint->local.sun_path) - 1);
		return 0;
	}
	if (!colon || text_to_number(colon + 1, UINT16_MAX, &port) || strchr(address, '/'))
		return error_set(error, -EINVAL,
				 "'%s' is not HOST:PORT or unix:PATH, such as 127.0.0.1:10642",
				 address);
	snprintf(endpoint->host, sizeof(endpoint->host), "%.*s", length - 2 * bracketed,
		 address + bracketed);
	if (!*endpoint->host)
		return error_set(
			error, -EINVAL,
			"'%s' has an empty host; write 127.0.0.1%s for this machine alone, or 0.0.0.0%s for every network",
			address, colon, colon);
	endpoint->port = colon + 1;
	return 0;
}
