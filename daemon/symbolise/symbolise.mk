# SPDX-License-Identifier: GPL-2.0
# The code that runs in the sandbox has a folder of its own. See docs/symbols.md.

SOURCES += $(wildcard daemon/symbolise/elf/*.c)

# Zydis decodes x86, and has no pkg-config file.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m | sed 's/$$/-/')),)
LIBS += -lZydis
BUILD_PACKAGES += libzydis-dev
endif

TEST_PACKAGES += g++ procps lld llvm-19 libc6-dbg dwz rustc

SYMBOLS_DRIVER_SOURCES = tests/symbols/driver.c $(wildcard daemon/base/*.c \
	daemon/symbolise/*.c daemon/symbolise/elf/*.c daemon/capture/survey*.c) \
	$(patsubst %,daemon/capture/%.c,errands extents perf sideband watcher) daemon/privilege/client.c \
	$(patsubst %,daemon/normalise/%.c,mappings objects)

$(BUILD)/tests/symbols/driver: $(SYMBOLS_DRIVER_SOURCES:%.c=$(BUILD)/%.o)
	$(call say,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

TIDY_STAMPS += $(BUILD)/tidy/tests/symbols/driver.ok

test-live: $(BUILD)/tests/symbols/driver

-include $(BUILD)/tests/symbols/driver.d
