/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kfunc by which kernel/arm_brbe_bpf.c, as a module, stands in for bpf_get_branch_snapshot().
 * The two have one contract, so a program is written for the helper and its call is then changed.
 */
#ifndef BRBED_ATTACH_KFUNC_H
#define BRBED_ATTACH_KFUNC_H

#include <bpf/bpf.h>

#include "base/base.h"

#define KFUNC_MODULE "arm_brbe_bpf"
#define KFUNC_NAME   "bpf_brbe_snapshot"

/* Good for one load of the module. All zeros means the helper. */
struct kfunc {
	uint32_t btf_object; /* the kernel's number for the module's BTF */
	uint32_t function;   /* its type's number there */
};

/* Takes CAP_SYS_ADMIN, as does loading a program that calls it. */
int kfunc_find(struct kfunc *kfunc, struct error *error);

/* What one bpf_prog_load() needs, as its fd_array. Entry 0 stands for the kernel itself. */
struct kfunc_fds {
	int array[2];
};

/*
 * Makes the calls of the helper in @insns call @kfunc, unless that is zero. @fds starts zeroed, and
 * must last until the program is loaded. From then on the program keeps the module loaded.
 */
int kfunc_redirect(const struct kfunc *kfunc, struct bpf_insn *insns, size_t count,
		   struct kfunc_fds *fds, struct error *error);
void kfunc_fds_close(struct kfunc_fds *fds);
DEFINE_DESTROY(struct kfunc_fds, kfunc_fds_close)

/* A descriptor of any module's BTF. Sets @id, unless that is NULL. */
int open_module_btf(const char *module, uint32_t *id);

#endif /* BRBED_ATTACH_KFUNC_H */
