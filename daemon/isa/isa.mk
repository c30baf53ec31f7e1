# SPDX-License-Identifier: GPL-2.0
# Zydis decodes x86, and has no pkg-config file.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m | sed 's/$$/-/')),)
LIBS += -lZydis
BUILD_PACKAGES += libzydis-dev
endif
