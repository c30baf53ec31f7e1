# SPDX-License-Identifier: GPL-2.0
# A second build of brbed, under ThreadSanitizer.

TSAN_BUILD = $(BUILD)/tsan

## make test-tsan   look for races between the daemon's threads
# ThreadSanitizer cannot start with as much address randomisation as newer kernels have.
test-tsan: test-deps
	@$(PARALLEL_MAKE) BUILD=$(TSAN_BUILD) CFLAGS='-O1 -g -fsanitize=thread' $(TSAN_BUILD)/brbed
	BRBED_BUILD=$(abspath $(TSAN_BUILD)) setarch -R $(PYTHON) -m pytest -rs tests/live/races.py \
		$(PYTEST_FLAGS)

.PHONY: test-tsan
