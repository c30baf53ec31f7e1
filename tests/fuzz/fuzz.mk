# SPDX-License-Identifier: GPL-2.0
# Each tests/fuzz/fuzz_NAME.c is a libFuzzer target, and seed_NAME.py writes its first inputs.
# `make test-fuzz FUZZ_FLAGS=-max_total_time=600` looks for longer, from a random seed.

FUZZ_FLAGS ?= -seed=1 -runs=5000
FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/fuzz/%.o,$(filter-out daemon/cli/main.c,$(SOURCES)))
TEST_PACKAGES += libclang-rt-dev

$(BUILD)/fuzz/%.o: CC = $(CLANG)
# Warnings are the ordinary build's job.
$(BUILD)/fuzz/%.o: WARNINGS =
$(BUILD)/fuzz/%.o: %.c | $(GENERATED)
	$(call say,CC)
	$(Q)$(COMPILE) -O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link

$(BUILD)/fuzz/libbrbed.a: $(FUZZ_OBJECTS)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/fuzz/fuzz_%: $(BUILD)/fuzz/tests/fuzz/fuzz_%.o $(BUILD)/fuzz/libbrbed.a
	$(call say,LD)
	$(Q)$(CLANG) $(SANITIZERS) -fsanitize=fuzzer -o $@ $^ $(LIBS)

test-fuzz-%: $(BUILD)/fuzz/fuzz_%
	$(Q)rm -rf $<.corpus && $(PYTHON) tests/fuzz/seed_$*.py $<.corpus
	$< -verbosity=0 -print_final_stats=1 -timeout=20 -artifact_prefix=$<- $(FUZZ_FLAGS) $<.corpus

test-fuzz: $(FUZZ_NAMES:%=test-fuzz-%)

.PHONY: test-fuzz

-include $(shell find $(BUILD)/fuzz -name '*.d' 2>/dev/null)
