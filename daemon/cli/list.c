// SPDX-License-Identifier: GPL-2.0
/* brbed list: the triggers that this kernel offers, one to a line, each with its fields. */
#include "base/text.h"
#include "cli/cli.h"
#include "config/spelling.h"
#include "privileged/kinds/uprobe.h"
#include "privileged/resolve/fields.h"

struct listing {
	struct kernel kernel;
	struct trigger pattern;
	const char *prefix; /* of the lines for functions */
	size_t count;
};

static void print_line(struct listing *listing, const char *scope, const char *name,
		       const struct hook *hook, const struct syscall_choice *syscalls)
{
	char printable[NAME_MAX_TEXT];
	struct fields fields;

	printf("%s:%s", scope,
	       text_printable(printable, sizeof(printable), name, sizeof(printable)));
	fields_of_hook(&listing->kernel, hook, syscalls, &fields);
	for (size_t i = 0; i < fields.count; i++) {
		const struct field *field = &fields.fields[i];

		printf("%s%s%s%s", i ? ", " : "  ", field->type,
		       strchr(field->type, '*') ? "" : " ", field->name);
	}
	putchar('\n');
	listing->count++;
}

static int list_tracepoint(void *context, const char *category, const char *name)
{
	struct hook hook = { .kind = TRIGGER_TRACEPOINT };
	struct syscall_choice syscall = { .count = 1 };
	bool is_syscall = !strcmp(category, "syscalls");
	struct listing *listing = context;

	if (!text_matches(listing->pattern.target, name) ||
	    (*category != '*' && !text_matches(listing->pattern.scope, category)))
		return 0;
	/* Without tracefs there are no categories, but most names start with theirs. */
	if (*category == '*' && !strcmp(listing->pattern.target, "*") &&
	    strcmp(listing->pattern.scope, "*") != 0 && !strstr(name, listing->pattern.scope))
		return 0;
	snprintf(syscall.event, sizeof(syscall.event), "%s", name);
	snprintf(hook.name, sizeof(hook.name), "%s",
		 is_syscall && text_starts_with(name, "sys_exit") ? "sys_exit" : name);
	print_line(listing, category, name, &hook, is_syscall ? &syscall : NULL);
	return 0;
}

static int list_function(void *context, const char *module, const char *name, uint64_t id)
{
	struct listing *listing = context;
	struct hook hook = { .kind = listing->pattern.kind };

	if (!function_matches(&listing->pattern, module, name))
		return 0;
	if (hook.kind == TRIGGER_FENTRY || hook.kind == TRIGGER_FEXIT)
		hook.btf_id = id;
	snprintf(hook.name, sizeof(hook.name), "%s", name);
	snprintf(hook.scope, sizeof(hook.scope), "%s", module);
	print_line(listing, listing->prefix, name, &hook, NULL);
	return 0;
}

static int list_user_function(void *context, const struct user_function *function)
{
	struct listing *listing = context;
	struct hook hook = { .kind = listing->pattern.kind, .convention = function->convention };

	print_line(listing, listing->prefix, function->name, &hook, NULL);
	return 0;
}

static int list_user_functions(struct listing *listing, struct error *error)
{
	struct pipeline *pipeline __cleanup(pipeline_free) = NULL;
	struct pipeline_options options = { .symbols.live = true };
	char path[PATH_MAX], prefix[2 * TRIGGER_MAX_TEXT];
	int err = pipeline_new(&options, &pipeline, error);

	if (err)
		return err;
	if (!hook_find_file(listing->pattern.scope, path))
		return error_set(error, -ENOENT, "cannot find %s: %m", listing->pattern.scope);
	snprintf(prefix, sizeof(prefix), "%s:%s", listing->prefix, listing->pattern.scope);
	listing->prefix = prefix;
	err = symboliser_find_functions(pipeline->symboliser, path, listing->pattern.target,
					list_user_function, listing, error);
	listing->prefix = NULL;
	return err;
}

static int list_matches(struct listing *listing, const char *glob, struct error *error)
{
	int err = trigger_parse(&listing->pattern, glob, error);

	if (err)
		return err;
	listing->prefix = trigger_kind_name(listing->pattern.kind);
	switch (listing->pattern.kind) {
	case TRIGGER_TRACEPOINT:
		return kernel_each_tracepoint(&listing->kernel, list_tracepoint, listing);
	case TRIGGER_FENTRY:
	case TRIGGER_FEXIT:
		return kernel_each_typed_function(&listing->kernel, list_function, listing);
	case TRIGGER_KPROBE:
	case TRIGGER_KRETPROBE:
		return kernel_each_symbol(&listing->kernel, list_function, listing);
	default:
		return list_user_functions(listing, error);
	}
}

static void list_samples(struct listing *listing)
{
	puts("sample:cycles:PERIOD\nsample:branches:PERIOD");
	listing->count += 2;
}

/* With no kind or category, it is looked for among the tracepoints and the functions. */
static int list_by_word(struct listing *listing, const char *word, struct error *error)
{
	static const char *const scopes[] = { "*", "fentry", "fexit" };
	const char *star = strpbrk(word, "*?") ? "" : "*";
	char glob[TRIGGER_MAX_TEXT];
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(scopes); i++) {
		snprintf(glob, sizeof(glob), "%s:%s%s%s", scopes[i], star, word, star);
		err = list_matches(listing, glob, error);
	}
	return err;
}

static int list(struct listing *listing, const char *glob, struct error *error)
{
	if (!glob || text_starts_with(glob, "sample:")) {
		int err = glob ? 0 : list_matches(listing, "*:*", error);

		list_samples(listing);
		return err;
	}
	if (!strcmp(glob, "tracepoint:*"))
		glob = "*:*";
	return strchr(glob, ':') ? list_matches(listing, glob, error) :
				   list_by_word(listing, glob, error);
}

int run_list(const struct arguments *arguments, struct error *error)
{
	const char *glob = arguments->config.nr_triggers ? arguments->config.triggers[0] : NULL;
	struct listing listing = {};
	int err;

	if (arguments->config.nr_triggers > 1)
		return error_set(
			error, -EINVAL,
			"list takes one GLOB; put it in quotes, so that the shell leaves it alone");
	err = list(&listing, glob, error);
	kernel_destroy(&listing.kernel);
	if (err)
		return err;
	if (!listing.count)
		return error_set(error, -ENOENT, "no trigger matches '%s'", glob);
	fflush(stdout);
	log_info("every trigger also has the fields pid, tid, uid, comm, cpu and cgroup%s",
		 glob ? "" : "; for functions, give a GLOB such as 'fexit:inet_*'");
	return 0;
}
