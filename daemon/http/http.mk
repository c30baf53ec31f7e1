# SPDX-License-Identifier: GPL-2.0
TEST_PACKAGES += python3-jsonschema
