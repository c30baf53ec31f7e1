// SPDX-License-Identifier: GPL-2.0
/* uprobe: and uretprobe:, on the functions of a program or a library. */
#include <fcntl.h>
#include <glob.h>

#include "base/text.h"
#include "host/arch.h"
#include "privileged/kinds/kinds.h"

#define MAX_NAMED_DEPARTURES 4

struct user_search {
	struct symboliser *symboliser;
	struct hook hook; /* what all of them share */
	struct hook_list *list;
	size_t nr_refused;
	struct error *error;
};

static bool find_by_pattern(const char *pattern, char path[PATH_MAX])
{
	glob_t found = {};
	bool exists = !glob(pattern, GLOB_BRACE, NULL, &found) && realpath(found.gl_pathv[0], path);

	globfree(&found);
	return exists;
}

bool hook_find_file(const char *name, char path[PATH_MAX])
{
	const char *folders = getenv("PATH") ?: "";
	char pattern[2 * PATH_MAX];

	if (realpath(name, path))
		return true;
	if (strchr(name, '/'))
		return false;
	while (*folders) {
		int length = strcspn(folders, ":");

		snprintf(pattern, sizeof(pattern), "%.*s/%s", length, folders, name);
		if (length && realpath(pattern, path))
			return true;
		folders += length + !!folders[length];
	}
	snprintf(pattern, sizeof(pattern), "/usr/{lib/" MULTIARCH ",lib64,lib}/%s{,.so.[0-9]*}",
		 name);
	errno = ENOENT;
	return find_by_pattern(pattern, path);
}

static int open_file(struct user_search *search, const char *name)
{
	struct probed_file *file;
	char path[PATH_MAX];

	if (!hook_find_file(name, path))
		return error_set(search->error, -ENOENT, "cannot find %s: %m", name);
	if (text_copy(search->hook.scope, sizeof(search->hook.scope), path))
		return error_set(search->error, -ENAMETOOLONG,
				 "the file's full path is over %d bytes", TRIGGER_MAX_TEXT - 1);
	search->hook.file = search->list->file = file = malloc(sizeof(*file));
	if (!file)
		return error_no_memory(search->error);
	file->fd = open(path, O_PATH | O_CLOEXEC);
	if (file->fd < 0 || fstat(file->fd, &file->status))
		return error_set(search->error, -errno, "cannot read %s: %m", path);
	return 0;
}

static int add_function(void *context, const struct user_function *function)
{
	struct user_search *search = context;
	struct hook hook = search->hook;
	size_t count = search->list->count;
	int err = symboliser_find_sites(search->symboliser, function, hook.kind->at_return,
					&hook.sites, search->error);

	search->nr_refused += err == -EOPNOTSUPP;
	if (err)
		return err == -EOPNOTSUPP ? 0 : err;
	snprintf(hook.name, sizeof(hook.name), "%s", function->name);
	hook.address = function->file_offset;
	hook.convention = function->convention;
	err = hook_list_add(search->list, &hook, search->error);
	if (search->list->count == count)
		free(hook.sites);
	return err;
}

static bool can_depart(const struct hook *hook)
{
	for (size_t i = 0; hook->sites && i < hook->sites->count; i++)
		if (hook->sites->all[i].role == SITE_DEPARTURE)
			return true;
	return false;
}

/* Says where calls can get to that the probes do not see the return of. */
static void explain_missed(const struct hook_list *list, char *text, size_t size)
{
	size_t count = 0;

	for (const struct hook *hook = list->hooks; hook < list->hooks + list->count; hook++) {
		if (!can_depart(hook) || ++count > MAX_NAMED_DEPARTURES)
			continue;
		text_append(
			text, size, "%s %.100s %s",
			count > 1 ?
				"," :
				"a call is missed if it ends in a tail call that cannot be followed, as from",
			hook->name,
			hook->sites->departure[0] ? hook->sites->departure : "through a pointer");
	}
	if (count > MAX_NAMED_DEPARTURES)
		text_append(text, size, ", and from %zu more functions",
			    count - MAX_NAMED_DEPARTURES);
}

static int find_in_file(struct symboliser *symboliser, const struct trigger *trigger,
			struct hook_list *list, struct error *error)
{
	struct user_search search = { symboliser, { .kind = trigger->kind }, list, 0, error };
	const char *path = search.hook.scope;
	struct stat status;
	int err = open_file(&search, trigger->scope);

	if (!err)
		err = symboliser_find_functions(symboliser, path, trigger->target, add_function,
						&search, error);
	if (err || !list->count)
		return err ?: -EOPNOTSUPP;
	if (search.nr_refused)
		log_warning("%s: leaving out %zu of its %zu functions; for one, %s", trigger->name,
			    search.nr_refused, search.nr_refused + list->count, error->text);
	if (stat(path, &status) || !probed_file_is(list->file, &status))
		return error_set(error, -ESTALE, "%s changed while it was being read; try again",
				 path);
	explain_missed(list, list->why_missed, sizeof(list->why_missed));
	return 0;
}

static int find(struct hook_search *search)
{
	struct symboliser *symboliser __cleanup(symboliser_free) = NULL;

	return symboliser_new(NULL, search->symbols, &symboliser, search->error) ?:
		       find_in_file(symboliser, search->trigger, search->list, search->error);
}

static int list_function(void *context, const struct user_function *function)
{
	struct hook_search *search = context;
	const struct trigger *pattern = search->trigger;
	struct hook hook = { .kind = pattern->kind, .convention = function->convention };
	char prefix[2 * TRIGGER_MAX_TEXT];

	snprintf(prefix, sizeof(prefix), "%s:%s", pattern->kind->names[0], pattern->scope);
	search->show(search, prefix, function->name, &hook, NULL);
	return 0;
}

static int list(struct hook_search *search)
{
	struct symboliser *symboliser __cleanup(symboliser_free) = NULL;
	const struct trigger *pattern = search->trigger;
	char path[PATH_MAX];

	if (!hook_find_file(pattern->scope, path))
		return error_set(search->error, -ENOENT, "cannot find %s: %m", pattern->scope);
	return symboliser_new(NULL, search->symbols, &symboliser, search->error) ?:
		       symboliser_find_functions(symboliser, path, pattern->target, list_function,
						 search, search->error);
}

static void add_fields(struct kernel *kernel __maybe_unused, const struct hook *hook,
		       const struct syscall_choice *syscalls __maybe_unused, struct fields *fields)
{
	fields_add_registers(fields, hook);
}

static int attach(const struct attach_request *request, struct hook_link *link, struct error *error)
{
	return uprobes_attach(request->hook, request->program_fd, request->events, &link->uprobes,
			      error);
}

static const struct hook_ops ops = {
	.find = find,
	.list = list,
	.add_fields = add_fields,
	.program_type = BPF_PROG_TYPE_KPROBE,
	.attach = attach,
};

const struct trigger_kind uprobe_kind = {
	.names = { "uprobe", "u" },
	.usage = "uprobe:PATH:FUNCTION",
	.privileges = PERF_SAMPLE_BRANCH_USER,
	.scope = SCOPE_PATH,
	.in_user_code = true,
	.starts_in_holder = true,
	.ops = &ops,
};

const struct trigger_kind uretprobe_kind = {
	.names = { "uretprobe", "ur" },
	.usage = "uretprobe:PATH:FUNCTION",
	.privileges = PERF_SAMPLE_BRANCH_USER,
	.scope = SCOPE_PATH,
	.at_return = true,
	.in_user_code = true,
	.ops = &ops,
};
