// SPDX-License-Identifier: GPL-2.0
/* Finds the module's kfunc, and has programs call it in place of the snapshot helper. */
#include <bpf/btf.h>

#include "host/host.h"
#include "privileged/attach/kfunc.h"

#define MODULE_INDEX 1 /* in struct kfunc_fds */

DEFINE_CLEANUP(struct btf *, btf__free)

int open_module_btf(const char *module, uint32_t *result)
{
	uint32_t id = 0;
	int err;

	while (!(err = bpf_btf_get_next_id(id, &id))) {
		int fd __cleanup(close) = bpf_btf_get_fd_by_id(id);
		char name[64] = "";
		struct bpf_btf_info info = { .name = (uintptr_t)name, .name_len = sizeof(name) };
		uint32_t size = sizeof(info);

		if (is_shortage(fd))
			return fd;
		if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &size) || !info.kernel_btf ||
		    strcmp(name, module) != 0)
			continue;
		if (result)
			*result = id;
		return take_fd(&fd);
	}
	return err;
}

static int find_function(uint32_t btf_object)
{
	struct btf *kernel __cleanup(btf__free) = btf__parse_raw("/sys/kernel/btf/vmlinux");
	struct btf *module __cleanup(btf__free) =
		kernel ? btf__load_from_kernel_by_id_split(btf_object, kernel) : NULL;

	return module ? btf__find_by_name_kind(module, KFUNC_NAME, BTF_KIND_FUNC) : -errno;
}

int kfunc_find(struct kfunc *kfunc, struct error *error)
{
	uint32_t btf_object = 0;
	int fd __cleanup(close) = open_module_btf(KFUNC_MODULE, &btf_object);
	int function = fd < 0 ? fd : find_function(btf_object);

	if (function == -EPERM && !host_has_capability(CAP_SYS_ADMIN))
		return error_set(error, function,
				 "calling a module's kfunc takes CAP_SYS_ADMIN; grant it");
	if (function < 0)
		return host_explain_bpf(function, "find " KFUNC_NAME "() in its BTF", error);
	*kfunc = (struct kfunc){ btf_object, function };
	return 0;
}

static bool calls_helper(const struct bpf_insn *insn)
{
	return insn->code == (BPF_JMP | BPF_CALL) && !insn->src_reg &&
	       insn->imm == BPF_FUNC_get_branch_snapshot;
}

static int open_btf(const struct kfunc *kfunc, struct kfunc_fds *fds, struct error *error)
{
	int fd = bpf_btf_get_fd_by_id(kfunc->btf_object);

	if (fd == -ENOENT)
		return error_set(error, -ENODEV,
				 "module " KFUNC_MODULE " has just been unloaded; try again");
	if (fd < 0)
		return host_explain_bpf(fd, "open the types of module " KFUNC_MODULE, error);
	fds->array[MODULE_INDEX] = fd;
	return 0;
}

int kfunc_redirect(const struct kfunc *kfunc, struct bpf_insn *insns, size_t count,
		   struct kfunc_fds *fds, struct error *error)
{
	bool needed = false;

	for (size_t i = 0; kfunc->function && i < count; i++) {
		if (!calls_helper(&insns[i]))
			continue;
		insns[i].src_reg = BPF_PSEUDO_KFUNC_CALL;
		insns[i].off = MODULE_INDEX;
		insns[i].imm = kfunc->function;
		needed = true;
	}
	return needed ? open_btf(kfunc, fds, error) : 0;
}

void kfunc_fds_close(struct kfunc_fds *fds)
{
	/* libbpf never hands out descriptor 0. */
	if (fds->array[MODULE_INDEX])
		close(fds->array[MODULE_INDEX]);
}
