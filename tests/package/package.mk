# SPDX-License-Identifier: GPL-2.0
# Tests of `make install` and `make deb`. See docs/install.md.

PACKAGE_PYTEST = BRBED_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/live:tests/lab:tests/emulated \
	$(PYTHON) -m pytest -rs $(UNLESS_RELEASE) $(PYTEST_FLAGS)

## make test-package  install from a clone and from the Debian package, and run both
test-package: package-deps
	@$(PARALLEL_MAKE) all
	$(PACKAGE_PYTEST) -n 2 --dist loadfile tests/package

# Too long for CI.
test-package-matrix: package-deps lab-build
	$(PACKAGE_PYTEST) tests/package/matrix.py

## make test-dkms   install brbed-dkms on Debian's own kernel, in the lab; too long for CI
test-dkms: package-deps lab-build
	$(PACKAGE_PYTEST) -s tests/package/dkms.py

package-deps:
	@scripts/need-packages $(BUILD_PACKAGES) python3-pytest git bash-completion lintian mandoc \
		mmdebstrap python3-pytest-xdist

.PHONY: test-package test-package-matrix test-dkms package-deps
