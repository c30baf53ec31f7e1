# SPDX-License-Identifier: GPL-2.0
# Tests on the emulated Arm machine. See docs/lab.md.

LAB_PYTEST = /usr/bin/python3 -m pytest $(PYTEST_FLAGS)
# The debug kernel is very slow under emulation, so it gets two boots.
LAB_DEBUG_TESTS = tests/lab/test_hook.py tests/lab/test_stress.py \
	-k 'vhe and not nvhe and not 32'

.PHONY: lab-build lab-build-stock lint-lab test-lab test-lab-debug test-lab-mutations \
	test-lab-stress bench-kernel bench-contrast

# Ahead of pytest, which would hide the progress of a first build.
lab-build:
	@scripts/need-packages python3 python3-pytest
	@tests/lab/run --no-brbed -- true

lab-build-stock: lab-build
	@tests/lab/run --no-brbed --kernel stock -- true

lint-lab:
	scripts/need-packages python3 clang-tidy flake8 shellcheck
	flake8 tests/lab/run tests/lab/lint
	shellcheck tests/lab/guest/* kernel/format-patch
	tests/lab/lint programs

test-lab: lab-build-stock
	@scripts/need-packages g++-aarch64-linux-gnu
	$(LAB_PYTEST) tests/lab

# The rest take too long for CI, or only print what test-lab checks.
test-lab-debug: lab-build
	tests/lab/run --no-brbed --kernel debug --cpus 1 -- true
	$(LAB_PYTEST) $(LAB_DEBUG_TESTS) --lab-kernel=debug --stress-snapshots=10000

test-lab-mutations: lab-build
	$(LAB_PYTEST) -s tests/lab/mutations.py

test-lab-stress: lab-build-stock
	$(LAB_PYTEST) -s tests/lab/test_stress.py --stress-snapshots=1000000

bench-kernel: lab-build
	$(LAB_PYTEST) -q -s tests/lab/test_hook.py::test_cost

bench-contrast: lab-build
	$(LAB_PYTEST) -q tests/lab/test_failures.py --records=32
