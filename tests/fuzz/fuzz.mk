# SPDX-License-Identifier: GPL-2.0
# Each tests/fuzz/fuzz_NAME.c is a libFuzzer target. It starts from the files of seeds/NAME/, the
# lines of seeds/NAME.txt, and the files that seed_NAME.py writes. To look for longer, and from a
# random seed:
#
#   make test-fuzz-NAME FUZZ_FLAGS=-max_total_time=600

# The same inputs each time: no timer reloads the corpus, and no compared pointer joins it.
FUZZ_FLAGS ?= -seed=1 -runs=5000 -reload=0 -use_cmp=0
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/fuzz/%.o,$(filter-out daemon/cli/main.c,$(SOURCES)))
FUZZ_PYTEST = BRBED_BUILD=$(abspath $(BUILD)) FUZZ_FLAGS='$(FUZZ_FLAGS)' $(PYTHON) -m pytest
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

## make test-fuzz   run each fuzzer briefly
test-fuzz: test-deps
	@$(PARALLEL_MAKE) $(FUZZERS)
	$(FUZZ_PYTEST) tests/fuzz --numprocesses=auto $(PYTEST_FLAGS)

# For tests/unit/toy_kernel.h.
$(BUILD)/fuzz/fuzz_ring: LIBS += -lcmocka

test-fuzz-%: $(BUILD)/fuzz/fuzz_%
	$(FUZZ_PYTEST) -s 'tests/fuzz/test_fuzz.py::test_fuzz[$*]'

.PHONY: test-fuzz

-include $(shell find $(BUILD)/fuzz -name '*.d' 2>/dev/null)
