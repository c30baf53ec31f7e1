// SPDX-License-Identifier: GPL-2.0
/* Finds the kernel functions that a trigger names. */
#include "privileged/kinds/kinds.h"

struct function_search {
	struct hook_search *search;
	const struct function_source *source;
};

/* @module is "" for the kernel itself. */
static bool function_matches(const struct trigger *trigger, const char *module, const char *name)
{
	/* Padding, and the cold part of a function, are never called. */
	if (!text_matches(trigger->target, name) || text_starts_with(name, "__pfx_") ||
	    strstr(name, ".cold"))
		return false;
	return !trigger->scope[0] || text_matches(trigger->scope, *module ? module : "vmlinux");
}

static int match_function(void *context, const char *module, const char *name, uint64_t id)
{
	const struct function_search *functions = context;
	struct hook_search *search = functions->search;
	const struct trigger_kind *kind = search->trigger->kind;
	struct hook hook;

	if (!function_matches(search->trigger, module, name))
		return 0;
	hook = hook_named(kind, module, name);
	functions->source->complete(&hook, id);
	if (search->list)
		return hook_list_add(search->list, &hook, search->error);
	search->show(search, kind->names[0], name, &hook, NULL);
	return 0;
}

int list_functions(struct hook_search *search, const struct function_source *source)
{
	return source->each(search->kernel, match_function,
			    &(struct function_search){ search, source });
}

static int offer_function(void *nearest, const char *module __maybe_unused, const char *name,
			  uint64_t id __maybe_unused)
{
	nearest_offer(nearest, name);
	return 0;
}

int find_functions(struct hook_search *search, const struct function_source *source)
{
	int err = list_functions(search, source);

	if (err || search->list->count)
		return err;
	search->nearest.word = search->trigger->target;
	source->each(search->kernel, offer_function, &search->nearest);
	return hook_not_found(
		search, "function",
		"it may have been inlined; `brbed list 'fentry:*WORD*'` finds others");
}
