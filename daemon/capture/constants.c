// SPDX-License-Identifier: GPL-2.0
/* The names of a field's values: enumerators, errors, signals, system calls and cgroups. */
#include <ctype.h>
#include <inttypes.h>
#include <pwd.h>
#include <signal.h>

#include "aggregate/table.h"
#include "base/text.h"
#include "capture/cgroups.h"
#include "capture/constants.h"
#include "capture/enumerators.h"
#include "capture/syscalls.h"
#include "normalise/perf_abi.h"

#define CGROUP_NAMES_MEMORY (1 << 20)

/* Errors are macros, so BTF lacks them. These are the ones that never leave the kernel. */
#define FIRST_KERNEL_ERRNO 512
static const char *const kernel_errnos[] = {
	"ERESTARTSYS",
	"ERESTARTNOINTR",
	"ERESTARTNOHAND",
	"ENOIOCTLCMD",
	"ERESTART_RESTARTBLOCK",
	"EPROBE_DEFER",
	"EOPENSTALE",
	"ENOPARAM",
	NULL,
	"EBADHANDLE",
	"ENOTSYNC",
	"EBADCOOKIE",
	"ENOTSUPP",
	"ETOOSMALL",
	"ESERVERFAULT",
	"EBADTYPE",
	"EJUKEBOX",
	"EIOCBQUEUED",
	"ERECALLCONFLICT",
	"ENOGRACE",
};

static const char *errno_name(uint64_t number)
{
	if (!number || number > MAX_ERRNO)
		return NULL;
	if (number - FIRST_KERNEL_ERRNO < ARRAY_SIZE(kernel_errnos))
		return kernel_errnos[number - FIRST_KERNEL_ERRNO];
	return strerrorname_np(number);
}

/* Returns 0 if @name is none of these. */
static int errno_or_signal(const char *name)
{
	if (!strcasecmp(name, "EWOULDBLOCK"))
		return EWOULDBLOCK;
	if (!strcasecmp(name, "ENOTSUP"))
		return ENOTSUP;
	for (int i = 1; i < FIRST_KERNEL_ERRNO + (int)ARRAY_SIZE(kernel_errnos); i++) {
		if (errno_name(i) && !strcasecmp(name, errno_name(i)))
			return i;
		if (sigabbrev_np(i) && !strncasecmp(name, "SIG", 3) &&
		    !strcasecmp(name + 3, sigabbrev_np(i)))
			return i;
	}
	return 0;
}

static int parse_enumerator(struct kernel *kernel, const struct field *field, const char *text,
			    uint64_t *value, struct error *error)
{
	struct enumerators enumerators __cleanup(enumerators_destroy) = {};
	struct nearest nearest = { .word = text };

	if (enumerators_load(&enumerators, kernel, field->enumeration))
		return error_no_memory(error);
	for (size_t i = 0; i < enumerators.all.count; i++) {
		const struct enumerator *item = &enumerators.all.items[i];

		if (!strcasecmp(text, item->name) || !strcasecmp(text, item->short_name)) {
			*value = item->value;
			return 0;
		}
		nearest_offer(&nearest, item->name);
		nearest_offer(&nearest, item->short_name);
	}
	return error_set(error, -EINVAL, "this kernel's %s has no '%s'; the nearest is %s",
			 field->type, text, nearest.best);
}

static int parse_name(struct kernel *kernel, const struct field *field, const char *text,
		      uint64_t *value, struct error *error)
{
	struct passwd *user = field->kind == FIELD_UID ? getpwnam(text) : NULL;

	if (field->kind == FIELD_ENUM)
		return parse_enumerator(kernel, field, text, value, error);
	if (field->kind == FIELD_CGROUP)
		return cgroup_id(text, value, error);
	if (user)
		*value = user->pw_uid;
	else if (field->kind == FIELD_SYSCALL && syscall_number(text) >= 0)
		*value = syscall_number(text);
	else if (errno_or_signal(text))
		*value = errno_or_signal(text);
	else if (!strcasecmp(text, "true"))
		*value = 1;
	else if (!strcasecmp(text, "false") || !strcasecmp(text, "NULL"))
		*value = 0;
	else if (field->kind == FIELD_CODE_POINTER || field->kind == FIELD_DATA_POINTER)
		return error_set(
			error, -EINVAL,
			"'%s' is a pointer, and what it points to cannot be compared; it takes a number, NULL or an error such as -ENOENT",
			field->name);
	else if (!enumerator_find_anywhere(kernel, text, value))
		return error_set(
			error, -EINVAL,
			"'%s' is not a number, an error, a signal or one of the kernel's enumerators; for a macro, give its number",
			text);
	return 0;
}

int constant_parse(struct kernel *kernel, const struct field *field, const char *text,
		   uint64_t *value, struct error *error)
{
	bool negative = *text == '-';
	const char *bare = text + negative;
	uint64_t magnitude;
	char *end;
	int err;

	if (isdigit((unsigned char)*bare)) {
		errno = 0;
		magnitude = strtoull(bare, &end, 0);
		if (*end || errno || (negative && magnitude > 1ULL << 63))
			return error_set(
				error, -EINVAL,
				"'%s' is not a 64-bit number in decimal, 0x hex or 0 octal", text);
	} else {
		err = parse_name(kernel, field, bare, &magnitude, error);
		if (err)
			return err;
	}
	*value = negative ? -magnitude : magnitude;
	return 0;
}

struct field_namer {
	struct group_namer namer;
	enum field_kind kind;
	bool is_signed;
	bool has_errors; /* a small negative number is an errno, as it is in the kernel */
	struct enumerators enumerators;
	/* A cgroup keeps its name after it has gone, or its series would change their labels. */
	struct table *cgroups;
};

struct cgroup_row {
	struct row row;
	uint64_t id;
	char path[GROUP_MAX_NAME];
};

static bool name_by_kind(const struct field_namer *namer, uint64_t value, char name[GROUP_MAX_NAME])
{
	struct cgroup_row *cgroup;

	switch (namer->kind) {
	case FIELD_ENUM:
		for (size_t i = 0; i < namer->enumerators.all.count; i++)
			if (namer->enumerators.all.items[i].value == value)
				return !text_copy(name, GROUP_MAX_NAME,
						  namer->enumerators.all.items[i].short_name);
		return false;
	case FIELD_SYSCALL:
		return value < MAX_SYSCALLS && !syscall_name(value, name);
	case FIELD_CGROUP:
		cgroup = table_count(namer->cgroups, &value, 1);
		if (cgroup->row.count == 1)
			cgroup_path(value, cgroup->path, sizeof(cgroup->path));
		return cgroup->path[0] && !text_copy(name, GROUP_MAX_NAME, cgroup->path);
	default:
		return false;
	}
}

static void name_group(const struct group_namer *base, const struct group *group,
		       char name[GROUP_MAX_NAME])
{
	const struct field_namer *namer = (const struct field_namer *)base;
	uint64_t value = group->word[0];

	if (namer->kind == FIELD_COMM)
		text_printable(name, GROUP_MAX_NAME, (const char *)group, COMM_SIZE);
	else if (name_by_kind(namer, value, name))
		return;
	else if (namer->has_errors && errno_name(-value))
		snprintf(name, GROUP_MAX_NAME, "-%s", errno_name(-value));
	else if (namer->is_signed || -value <= MAX_ERRNO)
		snprintf(name, GROUP_MAX_NAME, "%" PRId64, (int64_t)value);
	else
		snprintf(name, GROUP_MAX_NAME, "%" PRIu64, value);
}

static void free_namer(struct group_namer *base)
{
	struct field_namer *namer = (struct field_namer *)base;

	enumerators_destroy(&namer->enumerators);
	if (namer->cgroups)
		table_destroy(namer->cgroups);
	free(namer->cgroups);
	free(namer);
}

static int load_names(struct field_namer *namer, struct kernel *kernel, const struct field *field)
{
	if (field->kind == FIELD_ENUM)
		return enumerators_load(&namer->enumerators, kernel, field->enumeration);
	if (field->kind != FIELD_CGROUP)
		return 0;
	namer->cgroups = calloc(1, sizeof(*namer->cgroups));
	if (!namer->cgroups)
		return -ENOMEM;
	return table_init(namer->cgroups, sizeof(struct cgroup_row), sizeof(uint64_t),
			  CGROUP_NAMES_MEMORY);
}

struct group_namer *group_namer_new(struct kernel *kernel, const struct field *field)
{
	struct field_namer *namer = calloc(1, sizeof(*namer));

	if (!namer)
		return NULL;
	namer->namer = (struct group_namer){ name_group, free_namer };
	namer->kind = field->kind;
	namer->is_signed = field->operand.is_signed;
	namer->has_errors = field->holds_errors;
	if (!load_names(namer, kernel, field))
		return &namer->namer;
	free_namer(&namer->namer);
	return NULL;
}
