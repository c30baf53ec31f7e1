// SPDX-License-Identifier: GPL-2.0
/* fentry: and fexit:, which attach to a kernel function by its type. */
#include <bpf/bpf.h>

#include "privileged/kinds/kinds.h"

static void complete(struct hook *hook, uint64_t id)
{
	hook->btf_id = id;
}

static const struct function_source typed_functions = { kernel_each_typed_function, complete };

static int find(struct hook_search *search)
{
	if (!kernel_types(search->kernel, 0))
		return kernel_no_btf("fentry or fexit", search->error);
	return find_functions(search, &typed_functions);
}

static int list(struct hook_search *search)
{
	return list_functions(search, &typed_functions);
}

static void add_fields(struct kernel *kernel, const struct hook *hook,
		       const struct syscall_choice *syscalls __maybe_unused, struct fields *fields)
{
	const struct module_types *types;

	for (size_t i = 0; (types = kernel_types(kernel, i)); i++) {
		if (!strcmp(types->name, hook->scope)) {
			fields_add_prototype(fields, hook,
					     (struct type_ref){ types->btf, hook->btf_id }, 0);
			return;
		}
	}
}

static int attach(const struct attach_request *request, struct hook_link *link, struct error *error)
{
	const char *name = request->hook->name;

	link->fd = bpf_raw_tracepoint_open(NULL, request->program_fd);
	if (link->fd >= 0)
		return 0;
	if (link->fd == -EPERM || is_shortage(link->fd))
		return host_explain_bpf(link->fd, "attach its program", error);
	return error_set(
		error, -EOPNOTSUPP,
		"the kernel cannot attach to %s (%s): it is marked notrace, or ftrace is off; try a caller, or kprobe:%s",
		name, strerror(-link->fd), name);
}

static const struct hook_ops fentry_ops = {
	.find = find,
	.list = list,
	.add_fields = add_fields,
	.typed_attach_type = BPF_TRACE_FENTRY,
	.attach = attach,
};

static const struct hook_ops fexit_ops = {
	.find = find,
	.list = list,
	.add_fields = add_fields,
	.typed_attach_type = BPF_TRACE_FEXIT,
	.attach = attach,
};

const struct trigger_kind fentry_kind = {
	.names = { "fentry", "kfunc", "f" },
	.usage = "fentry:FUNCTION",
	.privileges = PERF_SAMPLE_BRANCH_KERNEL,
	.starts_in_holder = true,
	.ops = &fentry_ops,
};

const struct trigger_kind fexit_kind = {
	.names = { "fexit", "kretfunc", "fr" },
	.usage = "fexit:FUNCTION",
	.privileges = PERF_SAMPLE_BRANCH_KERNEL,
	.at_return = true,
	.starts_in_holder = true,
	.ops = &fexit_ops,
};
