# SPDX-License-Identifier: GPL-2.0
TEST_PACKAGES += linux-perf zstd time
