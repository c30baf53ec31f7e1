// SPDX-License-Identifier: GPL-2.0
/* kprobe: and kretprobe:, which attach to a kernel function by its address. */
#include <sched.h>

#include "privileged/kinds/kinds.h"

/* The one format bit of the kprobe PMU. */
#define PROBE_AT_RETURN 0x1

/* By address, so that each of several static functions of one name gets its own kprobe. */
static void complete(struct hook *hook, uint64_t address)
{
	hook->address = address;
	hook->module_load = hook->scope[0] ? host_module_load(hook->scope) : 0;
}

static const struct function_source symbols = { kernel_each_symbol, complete };

static int find(struct hook_search *search)
{
	return find_functions(search, &symbols);
}

static int list(struct hook_search *search)
{
	return list_functions(search, &symbols);
}

static void add_fields(struct kernel *kernel, const struct hook *hook,
		       const struct syscall_choice *syscalls __maybe_unused, struct fields *fields)
{
	struct type_ref function = kernel_find_type(kernel, hook->name, BTF_KIND_FUNC);

	if (function.id)
		fields_add_prototype(fields, hook, function, 0);
	else
		fields_add_registers(fields, hook);
}

/* The program runs on every CPU, whichever one the event is opened on. */
static int attach(const struct attach_request *request, struct hook_link *link, struct error *error)
{
	const struct hook *hook = request->hook;
	struct perf_event_attr attr = {
		.config = hook->kind->at_return ? PROBE_AT_RETURN : 0,
		.disabled = true,
		.kprobe_func = hook->address ? 0 : (uintptr_t)hook->name,
		.probe_offset = hook->address,
	};
	long type = host_read_number(-1, "/sys/bus/event_source/devices/kprobe/type");

	int err;

	if (is_shortage(-errno))
		return host_explain_probe(-errno, hook->name, error);
	if (type < 0)
		return error_set(
			error, -EOPNOTSUPP,
			"this kernel was built without CONFIG_KPROBE_EVENTS; use fentry: or fexit: instead");
	attr.type = type;
	link->fd = perf_open(&attr, sched_getcpu());
	err = link->fd < 0 ? link->fd : perf_run_program(link->fd, request->program_fd);
	return err ? host_explain_probe(err, hook->name, error) : 0;
}

static const struct hook_ops ops = {
	.find = find,
	.list = list,
	.add_fields = add_fields,
	.program_type = BPF_PROG_TYPE_KPROBE,
	.attach = attach,
};

const struct trigger_kind kprobe_kind = {
	.names = { "kprobe", "k" },
	.usage = "kprobe:FUNCTION",
	.privileges = PERF_SAMPLE_BRANCH_KERNEL,
	.starts_in_holder = true,
	.ops = &ops,
};

const struct trigger_kind kretprobe_kind = {
	.names = { "kretprobe", "kr" },
	.usage = "kretprobe:FUNCTION",
	.privileges = PERF_SAMPLE_BRANCH_KERNEL,
	.at_return = true,
	.ops = &ops,
};
