# SPDX-License-Identifier: GPL-2.0
# The daemon's two processes. See docs/security.md.

LIBRARIES += libsystemd
BUILD_PACKAGES += libsystemd-dev
TEST_PACKAGES += systemd
