// SPDX-License-Identifier: GPL-2.0
/* Any text as a TRIGGER. Its parts must come from the text, and spell the same trigger again. */
#include <inttypes.h>

#include "config/config.h"
#include "config/spelling.h"
#include "privileged/kinds/kinds.h"
#include "fuzz.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.:-"

static void check_parts(const struct trigger *trigger, const char *text)
{
	bool needs_scope = trigger->kind == &tracepoint_kind || trigger->kind == &uprobe_kind ||
			   trigger->kind == &uretprobe_kind;

	assert(!strcmp(trigger->on, text));
	assert(trigger->target[0] && strcasestr(text, trigger->target));
	assert(strstr(text, trigger->scope));
	assert(trigger->scope[0] || !needs_scope);
	assert(trigger->kind == &sample_kind ? trigger->period >= 1000 : !trigger->period);
}

static void check_name(const struct trigger *trigger)
{
	size_t length = strlen(trigger->name);

	assert(length && strspn(trigger->name, NAME_CHARACTERS) == length);
	if (!trigger->on[strspn(trigger->on, NAME_CHARACTERS)])
		assert(!strcmp(trigger->name, trigger->on));
}

/* The spaces keep a part's own colons apart from those between the parts. */
static void check_round_trip(const struct trigger *trigger)
{
	const char *kind = trigger->kind->names[0];
	char text[2 * TRIGGER_MAX_TEXT];
	struct trigger again = {};
	struct error error;

	if (trigger->kind == &sample_kind)
		snprintf(text, sizeof(text), "sample:%s:%" PRIu64, trigger->target,
			 trigger->period);
	else
		snprintf(text, sizeof(text), "%s: %s : %s", kind, trigger->scope, trigger->target);
	if (strlen(text) >= TRIGGER_MAX_TEXT)
		return;
	if (trigger_parse(&again, text, &error))
		abort();
	assert(again.kind == trigger->kind && again.period == trigger->period);
	assert(!strcmp(again.scope, trigger->scope) && !strcmp(again.target, trigger->target));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text __cleanup(free) = fuzz_text(data, size);
	struct config_input input = { .triggers = &text, .nr_triggers = 1 };
	struct config *config __cleanup(free) = NULL;
	struct error error = {};
	int err = config_load(&input, &config, &error);

	if (err) {
		assert_refusal(err, &error);
		return 0;
	}
	assert(config->nr_triggers == 1);
	check_parts(config->triggers, text);
	check_name(config->triggers);
	check_round_trip(config->triggers);
	return 0;
}
