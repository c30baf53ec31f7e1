# SPDX-License-Identifier: GPL-2.0
LIBRARIES += libprotobuf-c
BUILD_PACKAGES += protobuf-c-compiler libprotobuf-c-dev
# The tools that read what brbed writes. Debian's pprof is `go tool pprof`.
TEST_PACKAGES += linux-perf golang-go llvm-19 clang-19 bolt-19
GENERATED += $(BUILD)/generated/profile.pb-c.h
SOURCES += $(BUILD)/generated/profile.pb-c.c

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: daemon/export/%.proto
	$(call say,PROTO)
	$(Q)mkdir -p $(@D) && protoc-c --proto_path=$(<D) --c_out=$(@D) $(<F)
