// SPDX-License-Identifier: GPL-2.0
/* Finds the hooks that a trigger names. */
#include "base/text.h"
#include "host/host.h"
#include "privileged/kinds/uprobe.h"
#include "privileged/resolve/hook.h"

static const char *const syscall_hooks[] = { "sys_enter", "sys_exit" };

struct search {
	struct kernel *kernel;
	const struct trigger *trigger;
	struct hook_list *list;
	struct error *error;
	struct nearest nearest;
};

static bool is_wildcard(const char *pattern)
{
	return strpbrk(pattern, "*?");
}

bool hook_equal(const struct hook *a, const struct hook *b)
{
	/* One user function can go by several names. */
	return a->kind == b->kind && a->address == b->address && !strcmp(a->scope, b->scope) &&
	       (a->file && b->file ? probed_file_is(a->file, &b->file->status) :
				     !strcmp(a->name, b->name));
}

int hook_list_add(struct hook_list *list, const struct hook *hook, struct error *error)
{
	struct hook *hooks;

	for (size_t i = 0; i < list->count; i++)
		if (hook_equal(&list->hooks[i], hook))
			return 0;
	if (list->count == TRIGGER_MAX_HOOKS)
		return error_set(
			error, -E2BIG,
			"it matches more than %d hooks, the limit for one trigger; narrow the pattern",
			TRIGGER_MAX_HOOKS);
	hooks = reallocarray(list->hooks, list->count + 1, sizeof(*hooks));
	if (!hooks)
		return error_no_memory(error);
	hooks[list->count++] = *hook;
	list->hooks = hooks;
	return 0;
}

static int add_hook(struct search *search, const char *scope, const char *name, uint64_t address,
		    uint32_t btf_id)
{
	struct hook hook = { .kind = search->trigger->kind, .address = address, .btf_id = btf_id };

	snprintf(hook.name, sizeof(hook.name), "%s", name);
	snprintf(hook.scope, sizeof(hook.scope), "%s", scope);
	if (*scope && (hook.kind == TRIGGER_KPROBE || hook.kind == TRIGGER_KRETPROBE))
		hook.module_load = host_module_load(scope);
	return hook_list_add(search->list, &hook, search->error);
}

static int not_found(struct search *search, const char *what, const char *cure)
{
	struct error *error = search->error;

	error_format(error, "this kernel has no such %s; ", what);
	if (nearest_is_close(&search->nearest))
		text_append(error->text, sizeof(error->text), "did you mean %s? ",
			    search->nearest.best);
	text_append(error->text, sizeof(error->text), "%s", cure);
	return -ENOENT;
}

static int offer_tracepoint(void *context, const char *category, const char *name)
{
	struct search *search = context;
	char full[TRIGGER_MAX_TEXT + TRIGGER_MAX_WORD];

	snprintf(full, sizeof(full), "%s:%s", *category == '*' ? search->trigger->scope : category,
		 name);
	nearest_offer(&search->nearest, full);
	/* The right name in the wrong category beats any near miss. */
	if (strcmp(name, search->trigger->target) != 0)
		return 0;
	search->nearest.distance = 0;
	return !text_copy(search->nearest.best, sizeof(search->nearest.best), full);
}

int hook_no_such_tracepoint(struct kernel *kernel, const struct trigger *trigger,
			    struct error *error)
{
	char typed[TRIGGER_MAX_TEXT + TRIGGER_MAX_WORD];
	struct search search = { kernel, trigger, NULL, error, { .word = typed } };

	snprintf(typed, sizeof(typed), "%s:%s", trigger->scope, trigger->target);
	kernel_each_tracepoint(kernel, offer_tracepoint, &search);
	if (!strcmp(search.nearest.best, typed))
		return error_set(
			error, -ENOENT,
			"BPF cannot attach to this event as a raw tracepoint; for a system call, use raw_syscalls:sys_enter with --where 'id == NUMBER'");
	return not_found(
		&search, "tracepoint",
		"`brbed list` shows those that it has, and a module's appear once it is loaded");
}

static int has_name(void *hook, const char *category __maybe_unused, const char *name)
{
	return !strcmp(name, ((const struct hook *)hook)->name);
}

bool hook_tracepoint_is_known(struct kernel *kernel, struct hook *hook)
{
	char type[2 * TRIGGER_MAX_WORD];

	snprintf(type, sizeof(type), "btf_trace_%s", hook->name);
	return kernel_find_type(kernel, type, BTF_KIND_TYPEDEF).id ||
	       kernel_each_tracepoint(kernel, has_name, hook);
}

static bool syscall_matches(const char *pattern, const char *hook, const char *name,
			    char event[TRIGGER_MAX_WORD])
{
	snprintf(event, TRIGGER_MAX_WORD, "%s_%s", hook, name);
	return text_matches(pattern, event);
}

static int choose_syscalls(const char *pattern, const char *hook, struct syscall_choice *choice)
{
	for (int number = 0; number < MAX_SYSCALLS; number++) {
		/* Only a pattern that takes every call can match the stand-in for an unknown one. */
		char name[SYSCALL_MAX_NAME] = "?", event[TRIGGER_MAX_WORD], usual[TRIGGER_MAX_WORD];

		if (syscall_name(number, name) == -ENOMEM)
			return -ENOMEM;
		if (!syscall_matches(pattern, hook, syscall_kernel_name(name), event) &&
		    !syscall_matches(pattern, hook, name, usual))
			continue;
		choice->chosen[number] = true;
		choice->count++;
		memcpy(choice->event, event, sizeof(event));
	}
	return 0;
}

static int find_syscalls(struct search *search)
{
	for (size_t i = 0; i < ARRAY_SIZE(syscall_hooks); i++) {
		struct syscall_choice *choice = &search->list->syscalls[i];
		char type_name[TRIGGER_MAX_WORD];
		struct type_ref type;
		int err;

		if (choose_syscalls(search->trigger->target, syscall_hooks[i], choice))
			return error_no_memory(search->error);
		if (!choice->count)
			continue;
		/* Only a program with types can read the call's registers without a helper. */
		snprintf(type_name, sizeof(type_name), "btf_trace_%s", syscall_hooks[i]);
		type = kernel_find_type(search->kernel, type_name, BTF_KIND_TYPEDEF);
		if (!type.id)
			return kernel_no_btf("a syscalls: trigger", search->error);
		err = add_hook(search, "", syscall_hooks[i], 0, type.id);
		if (err)
			return err;
	}
	return 0;
}

static int match_tracepoint(void *context, const char *category, const char *name)
{
	struct search *search = context;
	const struct trigger *trigger = search->trigger;

	if (!strcmp(category, "syscalls") || !text_matches(trigger->target, name))
		return 0;
	if (*category == '*' && !strcmp(trigger->target, "*") && strcmp(trigger->scope, "*") != 0)
		return error_set(
			search->error, -ENOENT,
			"only tracefs knows which tracepoints are in '%s'; mount it, or match on their names, as in %s:%s_*",
			trigger->scope, trigger->scope, trigger->scope);
	if (*category != '*' && !text_matches(trigger->scope, category))
		return 0;
	return add_hook(search, "", name, 0, 0);
}

static int is_in_other_category(void *context, const char *category, const char *name)
{
	const struct trigger *trigger = ((struct search *)context)->trigger;

	return *category != '*' && !strcmp(name, trigger->target);
}

/* Attaching goes by the name alone, and needs neither tracefs nor BTF to know of it. */
static int find_one_tracepoint(struct search *search)
{
	const struct trigger *trigger = search->trigger;
	FILE *listed __cleanup(fclose) = kernel_open_tracing(search->kernel, "events/%s/%s/format",
							     trigger->scope, trigger->target);

	if (!listed && errno == ENOENT && search->kernel->tracefs >= 0 &&
	    kernel_each_tracepoint(search->kernel, is_in_other_category, search))
		return 0;
	return add_hook(search, "", trigger->target, 0, 0);
}

static int find_tracepoints(struct search *search)
{
	const struct trigger *trigger = search->trigger;
	int err;

	if (!strcmp(trigger->scope, "syscalls") ||
	    (!strcmp(trigger->scope, "*") && text_starts_with(trigger->target, "sys_e") &&
	     strchr(trigger->target + strlen("sys_"), '_')))
		err = find_syscalls(search);
	else if (is_wildcard(trigger->scope) || is_wildcard(trigger->target))
		err = kernel_each_tracepoint(search->kernel, match_tracepoint, search);
	else
		err = find_one_tracepoint(search);
	if (err || search->list->count)
		return err;
	return hook_no_such_tracepoint(search->kernel, trigger, search->error);
}

bool function_matches(const struct trigger *trigger, const char *module, const char *name)
{
	/* Padding, and the cold part of a function, are never called. */
	if (!text_matches(trigger->target, name) || text_starts_with(name, "__pfx_") ||
	    strstr(name, ".cold"))
		return false;
	return !trigger->scope[0] || text_matches(trigger->scope, *module ? module : "vmlinux");
}

static int match_function(void *context, const char *module, const char *name, uint64_t id)
{
	struct search *search = context;
	enum trigger_kind kind = search->trigger->kind;
	bool typed = kind == TRIGGER_FENTRY || kind == TRIGGER_FEXIT;

	if (!function_matches(search->trigger, module, name))
		return 0;
	/* By address, so that each of several static functions of one name gets its own kprobe. */
	return add_hook(search, module, name, typed ? 0 : id, typed ? id : 0);
}

static int offer_function(void *context, const char *module __maybe_unused, const char *name,
			  uint64_t id __maybe_unused)
{
	nearest_offer(&((struct search *)context)->nearest, name);
	return 0;
}

static int each_function(struct search *search, function_fn visit)
{
	if (search->trigger->kind == TRIGGER_KPROBE || search->trigger->kind == TRIGGER_KRETPROBE)
		return kernel_each_symbol(search->kernel, visit, search);
	if (!kernel_types(search->kernel, 0))
		return kernel_no_btf("fentry or fexit", search->error);
	return kernel_each_typed_function(search->kernel, visit, search);
}

static int find_functions(struct search *search)
{
	int err = each_function(search, match_function);

	if (err || search->list->count)
		return err;
	search->nearest.word = search->trigger->target;
	each_function(search, offer_function);
	return not_found(search, "function",
			 "it may have been inlined; `brbed list 'fentry:*WORD*'` finds others");
}

int hooks_find(struct kernel *kernel, struct symboliser *symboliser, const struct trigger *trigger,
	       struct hook_list *list, struct error *error)
{
	struct search search = { kernel, trigger, list, error, {} };

	switch (trigger->kind) {
	case TRIGGER_TRACEPOINT:
		return find_tracepoints(&search);
	case TRIGGER_UPROBE:
	case TRIGGER_URETPROBE:
		return user_hooks_find(symboliser, trigger, list, error);
	case TRIGGER_SAMPLE:
		/* A sample carries its own branches, so such triggers have nothing to share. */
		return add_hook(&search, trigger->name, trigger->target, trigger->period, 0);
	default:
		return find_functions(&search);
	}
}

void hook_list_destroy(struct hook_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->hooks[i].sites);
	if (list->file)
		close_cleanup(&list->file->fd);
	free(list->file);
	free(list->hooks);
}

const struct syscall_choice *hook_syscalls(const struct hook_list *list, const struct hook *hook)
{
	const struct syscall_choice *choice =
		&list->syscalls[!strcmp(hook->name, syscall_hooks[1])];

	return choice->count ? choice : NULL;
}
