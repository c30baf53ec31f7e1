# SPDX-License-Identifier: GPL-2.0
# The code that uses capabilities. See docs/security.md.

SOURCES += $(wildcard daemon/privileged/*/*.c)
LIBRARIES += libsystemd
BUILD_PACKAGES += libsystemd-dev
TEST_PACKAGES += systemd
