# SPDX-License-Identifier: GPL-2.0
# Prometheus and a browser, on two emulated machines. See docs/fleet.md.

## make test-fleet  test the alerts, the dashboard and the page on two emulated machines
test-fleet: test-deps lab-build
	@command -v prometheus >/dev/null || scripts/unpack-package prometheus $(BUILD)/tools
	PYTHONPATH=tests/live:tests/lab:tests/emulated $(PYTHON) -m pytest -rs $(UNLESS_RELEASE) \
		tests/fleet $(PYTEST_FLAGS)

.PHONY: test-fleet
