# SPDX-License-Identifier: GPL-2.0
# The kernel support as a patch for Linux, and as a module. See docs/kernel.md.

.PHONY: kernel-patch lint-kernel

kernel-patch:
	@kernel/format-patch $(BUILD)/kernel-patch

# This needs Linux's source and generated headers, and takes them from the lab.
lint-kernel:
	scripts/need-packages python3 git sparse
	PYTHONPATH=tests/lab tests/emulated/lint kernel

# The module is for arm64. Elsewhere, looking for it would only make the objects need BTF.
$(STANDALONE): BPF_FLAGS += \
	$(if $(filter aarch64-%,$(shell $(CC) -dumpmachine)),,-DBRBED_HELPER_ONLY)
