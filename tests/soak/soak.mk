# SPDX-License-Identifier: GPL-2.0
# The tests that take too long for CI.

SOAK_MINUTES ?= 30
TIDY_STAMPS += $(BUILD)/tidy/tests/soak/allocated.ok

## make soak        load the daemon for 30 minutes, and check that it does not grow
soak: test-deps
	@$(PARALLEL_MAKE) all
	PYTHONPATH=tests/live $(PYTHON) tests/soak/soak.py $(BUILD)/brbed $(SOAK_MINUTES)

## make soak-programs  run 100,000 distinct programs beside it, and check the same
soak-programs: test-deps
	@$(PARALLEL_MAKE) all
	BRBED_BUILD=$(abspath $(BUILD)) BRBED_PROGRAMS=100000 $(PYTHON) -m pytest -s \
		tests/live/test_many_programs.py -m release

## make test-allocations  fail every allocation in turn, where `make test-all` fails one a site
test-allocations: test-deps
	@$(PARALLEL_MAKE) all
	BRBED_BUILD=$(abspath $(BUILD)) BRBED_FAILURES_PER_SITE=1000000 $(PYTHON) -m pytest -s \
		tests/live/test_shortages.py -m release

.PHONY: soak soak-programs test-allocations
