# SPDX-License-Identifier: GPL-2.0
# `make` builds build/brbed and installs nothing. `make help` lists the other targets.

VERSION := 0.1.0

BUILD ?= build
PREFIX ?= /usr/local
SYSCONFDIR ?= /etc

ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
ifeq ($(origin AR),default)
AR := $(CROSS_COMPILE)ar
endif
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config
# Debian's pytest belongs to Debian's Python, which may not be the first on PATH.
PYTHON ?= /usr/bin/python3

ifdef SYSROOT
TRIPLET := $(shell $(CC) -dumpmachine)
PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(TRIPLET)/pkgconfig:$(SYSROOT)/usr/share/pkgconfig \
	$(PKG_CONFIG)
TARGET_FLAGS := --sysroot=$(SYSROOT)
endif

LIBRARIES := libbpf libelf libdw libcjson libmicrohttpd inih libxxhash libcap libseccomp zlib \
	libzstd
BUILD_PACKAGES := gcc libc6-dev clang llvm bpftool pkgconf libbpf-dev libelf-dev libdw-dev \
	libcjson-dev libmicrohttpd-dev libinih-dev libxxhash-dev libcap-dev libseccomp-dev \
	zlib1g-dev libzstd-dev libiberty-dev
TEST_PACKAGES := libcmocka-dev python3-pytest curl prometheus systemd
LINT_PACKAGES := clang-format clang-tidy shellcheck flake8

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wmissing-prototypes
PROJECT_FLAGS = $(TARGET_FLAGS) -std=gnu11 -pthread -D_GNU_SOURCE -DBRBED_VERSION='"$(VERSION)"' \
	-DSYSCONFDIR='"$(SYSCONFDIR)"' -Iinclude -Idaemon -isystem $(BUILD)/generated \
	$(shell $(PKG_CONFIG) --cflags $(LIBRARIES))
LIBS = $(TARGET_FLAGS) -pthread -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
# BPF is the same bytecode everywhere, so the build machine's UAPI headers serve any target.
BPF_FLAGS = -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Werror -Iinclude \
	-idirafter /usr/include/$(shell gcc -dumpmachine)

SOURCES := $(wildcard daemon/*.c daemon/*/*.c)
SKELETONS := $(patsubst bpf/%.bpf.c,$(BUILD)/generated/%.skel.h,$(wildcard bpf/*.bpf.c))
STANDALONE := $(patsubst %.c,$(BUILD)/%.o,$(wildcard bpf/standalone/*.bpf.c))
GENERATED := $(SKELETONS)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))

all: $(BUILD)/brbed $(STANDALONE)

# Each may add to LIBRARIES, SOURCES, GENERATED and the lists of packages.
include $(wildcard daemon/*/*.mk kernel/*.mk tests/*/*.mk)

OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
CHECKED_OBJECTS := $(patsubst %.c,$(BUILD)/checked/%.o,$(filter-out daemon/cli/main.c,$(SOURCES)))

ifeq ($(V),1)
say = @:
else
say = @printf '  %-5s %s\n' $(1) $@;
Q := @
endif

$(BUILD)/brbed: $(OBJECTS)
	$(call say,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/%.bpf.o: %.bpf.c
	$(call say,BPF)
	$(Q)mkdir -p $(@D) && $(CLANG) $(BPF_FLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.full
	$(Q)$(BPFTOOL) gen object $@ $@.full

$(BUILD)/generated/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(call say,SKEL)
	$(Q)mkdir -p $(@D) && $(BPFTOOL) gen skeleton $< name $*_bpf > $@

# -MD and not -MMD: the generated headers are included as system headers, to spare them WARNINGS.
COMPILE = mkdir -p $(@D) && $(CC) $(PROJECT_FLAGS) $(WARNINGS) $(CPPFLAGS) -MD -MP -c $< -o $@

$(BUILD)/%.o: %.c | $(GENERATED)
	$(call say,CC)
	$(Q)$(COMPILE) $(CFLAGS)

$(BUILD)/checked/%.o: %.c | $(GENERATED)
	$(call say,CC)
	$(Q)$(COMPILE) -O1 -g $(SANITIZERS)

$(BUILD)/checked/libbrbed.a: $(CHECKED_OBJECTS)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/tests/unit/%: $(BUILD)/checked/tests/unit/%.o $(BUILD)/checked/libbrbed.a
	$(call say,LD)
	$(Q)mkdir -p $(@D) && $(CC) $(SANITIZERS) -o $@ $^ $(LIBS) -lcmocka

install: all
	install -D -m 755 $(BUILD)/brbed $(DESTDIR)$(PREFIX)/bin/brbed

test-unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

test-live: all
	BRBED_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest tests/live $(PYTEST_FLAGS)

clean:
	rm -rf $(BUILD)

.PHONY: all install test-unit test-live clean
.DELETE_ON_ERROR:
.SECONDARY:

-include $(shell find $(BUILD)/daemon $(BUILD)/bpf $(BUILD)/checked -name '*.d' 2>/dev/null)
