// SPDX-License-Identifier: GPL-2.0
/* The fields that `where` and `by` can name at a hook, and where a program finds each. */
#include "base/text.h"
#include "host/arch.h"
#include "privileged/resolve/fields.h"

#define SLOT_SIZE   8 /* of an argument in a program's context */
#define LONG_SUFFIX ".long"

static const size_t function_arguments[] = { FUNCTION_ARGUMENTS };
static const size_t go_arguments[] = { GO_ARGUMENTS };
static const size_t syscall_arguments[] = { SYSCALL_ARGUMENTS };

static const struct builtin {
	const char *name;
	enum field_kind kind;
	const char *member; /* of the current task */
} builtins[] = {
	{ "pid", FIELD_PID, "tgid" },	      { "tid", FIELD_PID, "pid" },
	{ "uid", FIELD_UID, "cred.uid.val" }, { "comm", FIELD_COMM, "comm" },
	{ "cpu", FIELD_NUMBER, NULL },	      { "cgroup", FIELD_CGROUP, "cgroups.dfl_cgrp.kn.id" },
};

static const struct btf_type *resolve(struct type_ref *type)
{
	const struct btf_type *found = btf__type_by_id(type->btf, type->id);

	while (btf_is_mod(found) || btf_is_typedef(found)) {
		type->id = found->type;
		found = btf__type_by_id(type->btf, type->id);
	}
	return found;
}

/* Adds to @operand the loads that reach the member at @path of what it points to. */
static int follow_members(struct type_ref type, const char *path, struct operand *operand)
{
	char names[FIELD_MAX_NAME], *rest;
	int offset = 0;

	snprintf(names, sizeof(names), "%s", path);
	for (char *name = strtok_r(names, ".", &rest); name; name = strtok_r(NULL, ".", &rest)) {
		const struct btf_type *outer = resolve(&type);
		int member;

		if (btf_is_ptr(outer)) {
			operand->offsets[operand->nr_loads++] = offset;
			offset = 0;
			type.id = outer->type;
		}
		member = type_find_member(&type, name);
		if (member < 0 || offset + member > INT16_MAX)
			return -ENOENT;
		offset += member;
	}
	operand->offsets[operand->nr_loads++] = offset;
	operand->size = operand->load_size = MIN(btf__resolve_size(type.btf, type.id), SLOT_SIZE);
	return 0;
}

int operand_of_task(struct kernel *kernel, const char *path, struct operand *operand,
		    struct error *error)
{
	struct type_ref task = kernel_find_type(kernel, "task_struct", BTF_KIND_STRUCT);

	*operand = (struct operand){ .base = FROM_TASK };
	if (!task.id)
		return kernel_no_btf("telling one process from another", error);
	if (follow_members(task, path, operand))
		return error_set(error, -ENOENT, "this kernel's task_struct has no %s", path);
	return 0;
}

static void spell_type(struct type_ref type, char text[FIELD_MAX_NAME])
{
	const struct btf_type *found = btf__type_by_id(type.btf, type.id);
	const char *keyword = "", *name;
	int stars = 0;

	for (; btf_is_mod(found) || btf_is_ptr(found);
	     found = btf__type_by_id(type.btf, found->type))
		stars += btf_is_ptr(found);
	name = btf__name_by_offset(type.btf, found->name_off);
	if (btf_is_any_enum(found))
		keyword = "enum ";
	else if (btf_is_composite(found) || btf_is_fwd(found))
		keyword = btf_is_union(found) ? "union " : "struct ";
	else if (!*name)
		name = btf_is_func_proto(found) ? "function" : "void";
	snprintf(text, FIELD_MAX_NAME, "%s%s%.*s", keyword, name, stars ? stars + 1 : 0, " ****");
}

/* Returns false for what is no single value, such as a struct. */
static bool set_type(struct field *field, struct type_ref type)
{
	const struct btf_type *found;

	spell_type(type, field->type);
	found = resolve(&type);
	if (btf_is_ptr(found)) {
		type.id = found->type;
		found = resolve(&type);
		field->kind = btf_is_void(found) || btf_is_func_proto(found) ? FIELD_CODE_POINTER :
									       FIELD_DATA_POINTER;
		field->operand.is_pointer = true;
		field->operand.size = SLOT_SIZE;
		return true;
	}
	if (btf_is_any_enum(found)) {
		field->kind = FIELD_ENUM;
		field->enumeration = type;
		field->operand.is_signed = btf_kflag(found);
	} else if (btf_is_int(found)) {
		field->operand.is_signed = btf_int_encoding(found) & BTF_INT_SIGNED;
	} else {
		return false;
	}
	field->operand.size = found->size;
	return found->size <= SLOT_SIZE;
}

static struct operand context_at(int16_t offset)
{
	return (struct operand){ FROM_CONTEXT, 1, SLOT_SIZE, sizeof(int), true, false, { offset } };
}

/* Other fields keep their numbers: a descriptor of -1 is not -EPERM. */
static bool names_a_result(const char *name)
{
	static const char *const starts[] = { "ret", "err", "res", "rc", "status" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (text_starts_with(name, starts[i]))
			return true;
	return false;
}

/* With no @type, it is an untyped register. */
static struct field *add_field(struct fields *fields, const char *name, struct type_ref type,
			       struct operand operand)
{
	struct field *field = &fields->fields[MIN(fields->count, MAX_FIELDS - 1)];

	*field = (struct field){
		.type = "int",
		.is_argument = strcmp(name, "ret") != 0,
		.is_untyped = !type.btf,
		.operand = operand,
	};
	snprintf(field->name, sizeof(field->name), "%s", name);
	field->holds_errors = fields->in_kernel && names_a_result(name);
	if (!type.btf || set_type(field, type))
		fields->count = MIN(fields->count + 1, MAX_FIELDS);
	return field;
}

static void add_argument(struct fields *fields, const char *name, int position,
			 struct type_ref type, struct operand operand)
{
	char numbered[FIELD_MAX_NAME];

	snprintf(numbered, sizeof(numbered), "arg%d", position);
	add_field(fields, name && *name ? name : numbered, type, operand)->is_argument = true;
}

static bool uses_registers(const struct hook *hook)
{
	return hook->kind != TRIGGER_TRACEPOINT && hook->kind != TRIGGER_FENTRY &&
	       hook->kind != TRIGGER_FEXIT;
}

static void add_prototype(struct fields *fields, const struct hook *hook, struct type_ref function)
{
	const struct btf *btf = function.btf;
	const struct btf_type *proto =
		btf__type_by_id(btf, btf__type_by_id(btf, function.id)->type);
	/* A tracepoint's handler takes private data first, which a program does not see. */
	int first = hook->kind == TRIGGER_TRACEPOINT;
	size_t slot = 0;

	for (int i = first; i < btf_vlen(proto) && hook->kind != TRIGGER_KRETPROBE; i++) {
		const struct btf_param *param = &btf_params(proto)[i];

		if (!param->type ||
		    (uses_registers(hook) && slot >= ARRAY_SIZE(function_arguments)))
			break;
		add_argument(fields, btf__name_by_offset(btf, param->name_off), i - first,
			     (struct type_ref){ btf, param->type },
			     context_at(uses_registers(hook) ? function_arguments[slot] :
							       slot * SLOT_SIZE));
		slot += howmany(btf__resolve_size(btf, param->type), SLOT_SIZE);
	}
	if (hook->kind == TRIGGER_FEXIT || hook->kind == TRIGGER_KRETPROBE)
		add_field(fields, "ret", (struct type_ref){ btf, proto->type },
			  context_at(uses_registers(hook) ? RESULT_REGISTER : slot * SLOT_SIZE));
}

static void add_registers(struct fields *fields, const struct hook *hook)
{
	bool is_go = hook->convention == CONVENTION_GO;

	if (hook->convention == CONVENTION_GO_STACK)
		return;
	if (hook->kind == TRIGGER_KRETPROBE || hook->kind == TRIGGER_URETPROBE) {
		add_field(fields, "ret", (struct type_ref){}, context_at(RESULT_REGISTER));
		return;
	}
	for (size_t i = 0; i < (is_go ? ARRAY_SIZE(go_arguments) : ARRAY_SIZE(function_arguments));
	     i++)
		add_argument(fields, NULL, i, (struct type_ref){},
			     context_at(is_go ? go_arguments[i] : function_arguments[i]));
}

static struct type_ref find_function(struct kernel *kernel, const struct hook *hook)
{
	/* Each of these takes the tracepoint's arguments; which of them BTF has varies. */
	static const char *const handlers[] = { "__probestub_", "__traceiter_", "__bpf_trace_" };
	const struct module_types *types;
	struct type_ref found = {};

	for (size_t i = 0; hook->kind == TRIGGER_TRACEPOINT && i < ARRAY_SIZE(handlers); i++) {
		char name[2 * TRIGGER_MAX_WORD];

		snprintf(name, sizeof(name), "%s%s", handlers[i], hook->name);
		found = kernel_find_type(kernel, name, BTF_KIND_FUNC);
		if (found.id)
			break;
	}
	if (hook->kind == TRIGGER_TRACEPOINT)
		return found;
	for (size_t i = 0; hook->btf_id && (types = kernel_types(kernel, i)); i++)
		if (!strcmp(types->name, hook->scope))
			return (struct type_ref){ types->btf, hook->btf_id };
	return kernel_find_type(kernel, hook->name, BTF_KIND_FUNC);
}

/* tracefs gives a system call's types only as text, in the kernel source's spelling. */
static struct type_ref find_spelled_type(struct kernel *kernel, const char *text)
{
	const char *last_word = strrchr(text, ' ') ? strrchr(text, ' ') + 1 : text;
	bool is_unsigned = strstr(text, "unsigned") || strchr(text, '*');

	if (strstr(text, "long") || strchr(text, '*'))
		return kernel_find_type(kernel, is_unsigned ? "__u64" : "__s64", BTF_KIND_TYPEDEF);
	if (strstr(text, "enum "))
		return kernel_find_type(kernel, last_word, BTF_KIND_ENUM);
	if (is_unsigned || !strcmp(last_word, "int"))
		return kernel_find_type(kernel, is_unsigned ? "__u32" : "__s32", BTF_KIND_TYPEDEF);
	return kernel_find_type(kernel, last_word, BTF_KIND_TYPEDEF);
}

static struct operand syscall_argument(size_t position)
{
	struct operand operand = context_at(0);

	operand.offsets[operand.nr_loads++] = syscall_arguments[position];
	return operand;
}

/* From lines such as "field:const char * filename;". Returns false without tracefs. */
static bool add_named_syscall_arguments(struct kernel *kernel, const char *event,
					struct fields *fields)
{
	FILE *format __cleanup(fclose) =
		kernel_open_tracing(kernel, "events/syscalls/%s/format", event);
	char line[512], type[FIELD_MAX_NAME], *name;
	size_t count = 0;

	while (format && count < ARRAY_SIZE(syscall_arguments) &&
	       fgets(line, sizeof(line), format)) {
		struct field *field;

		name = sscanf(line, " field:%63[^;]", type) == 1 ? strrchr(type, ' ') : NULL;
		if (!name || text_starts_with(name, " common_") || text_starts_with(name, " __"))
			continue;
		*name++ = '\0';
		field = add_field(fields, name, find_spelled_type(kernel, type),
				  syscall_argument(count++));
		memcpy(field->type, type, sizeof(type));
		if (strchr(type, '*'))
			field->kind = FIELD_DATA_POINTER;
	}
	return format;
}

static void add_syscall_fields(struct kernel *kernel, const struct hook *hook,
			       const struct syscall_choice *syscalls, struct fields *fields)
{
	struct type_ref number = kernel_find_type(kernel, "__s64", BTF_KIND_TYPEDEF);
	struct type_ref regs = kernel_find_type(kernel, "pt_regs", BTF_KIND_STRUCT);
	bool is_exit = !strcmp(hook->name, "sys_exit");
	struct field *id = add_field(fields, "id", number, context_at(SLOT_SIZE));

	id->kind = FIELD_SYSCALL;
	snprintf(id->type, sizeof(id->type), "long");
	if (is_exit) {
		id->operand.offsets[0] = 0;
		if (!regs.id || follow_members(regs, SYSCALL_NUMBER_MEMBER, &id->operand))
			fields->count--;
		snprintf(add_field(fields, "ret", number, context_at(SLOT_SIZE))->type,
			 FIELD_MAX_NAME, "long");
	} else if (syscalls->count > 1 ||
		   !add_named_syscall_arguments(kernel, syscalls->event, fields)) {
		for (size_t i = 0; i < ARRAY_SIZE(syscall_arguments); i++)
			add_argument(fields, NULL, i, (struct type_ref){}, syscall_argument(i));
	}
}

void fields_of_hook(struct kernel *kernel, const struct hook *hook,
		    const struct syscall_choice *syscalls, struct fields *fields)
{
	struct type_ref function = {};

	fields->count = 0;
	fields->in_kernel = !trigger_is_uprobe(hook->kind);
	if (hook->kind == TRIGGER_SAMPLE)
		return;
	if (syscalls) {
		add_syscall_fields(kernel, hook, syscalls, fields);
		return;
	}
	if (fields->in_kernel)
		function = find_function(kernel, hook);
	if (function.id)
		add_prototype(fields, hook, function);
	else if (uses_registers(hook))
		add_registers(fields, hook);
}

static const struct builtin *find_builtin(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++)
		if (!strcasecmp(name, builtins[i].name))
			return &builtins[i];
	return NULL;
}

static int make_builtin(struct kernel *kernel, const struct builtin *builtin, struct field *field,
			struct error *error)
{
	*field = (struct field){ .kind = builtin->kind, .type = "unsigned int" };
	snprintf(field->name, sizeof(field->name), "%s", builtin->name);
	field->operand = (struct operand){ .base = FROM_CPU, .size = sizeof(uint32_t) };
	return builtin->member ? operand_of_task(kernel, builtin->member, &field->operand, error) :
				 0;
}

static bool take_if_named(const struct field *candidate, const char *name, struct field *field)
{
	size_t length = strlen(candidate->name);
	bool is_long = candidate->is_untyped && !strncasecmp(name, candidate->name, length) &&
		       !strcasecmp(name + length, LONG_SUFFIX);

	if (!is_long && strcasecmp(name, candidate->name) != 0)
		return false;
	*field = *candidate;
	if (is_long) {
		field->operand.size = SLOT_SIZE;
		field->is_untyped = false;
	}
	return true;
}

static int no_such_field(struct kernel *kernel, const struct fields *fields, const char *name,
			 struct error *error)
{
	if (!fields->count && !kernel_types(kernel, 0))
		return kernel_no_btf("naming an argument", error);
	error_format(error, "there is no field '%s'; the fields here are ", name);
	for (size_t i = 0; i < fields->count; i++)
		text_append(error->text, sizeof(error->text), "%s%s, ",
			    find_builtin(fields->fields[i].name) ? "args." : "",
			    fields->fields[i].name);
	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++)
		text_append(error->text, sizeof(error->text), "%s%s", i ? ", " : "",
			    builtins[i].name);
	return -EINVAL;
}

int field_find(struct kernel *kernel, const struct fields *fields, const char *name,
	       struct field *field, struct error *error)
{
	bool wants_argument = text_starts_with(name, "args.");
	const char *bare = wants_argument ? name + strlen("args.") : name;

	if (find_builtin(name))
		return make_builtin(kernel, find_builtin(name), field, error);
	/* Backwards, so that a function's result wins over an argument that is called ret. */
	for (size_t i = fields->count; i--;)
		if ((fields->fields[i].is_argument || !wants_argument) &&
		    take_if_named(&fields->fields[i], bare, field))
			return 0;
	return no_such_field(kernel, fields, name, error);
}
