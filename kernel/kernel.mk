# SPDX-License-Identifier: GPL-2.0
# The kernel support as a patch for Linux. See docs/kernel.md.

.PHONY: kernel-patch lint-kernel

kernel-patch:
	@kernel/format-patch $(BUILD)/kernel-patch

# This needs Linux's source and generated headers, and takes them from the lab.
lint-kernel:
	scripts/need-packages python3 git sparse
	tests/lab/lint kernel
