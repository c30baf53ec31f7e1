# SPDX-License-Identifier: GPL-2.0
# Tests on the emulated Arm machine. See docs/lab.md.

LAB_PYTEST = /usr/bin/python3 -m pytest $(PYTEST_FLAGS)

.PHONY: lab-build test-lab

lab-build:
	scripts/need-packages python3 python3-pytest
	tests/lab/run --no-brbed -- true

test-lab: lab-build
	$(LAB_PYTEST) tests/lab
