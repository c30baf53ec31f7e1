# SPDX-License-Identifier: GPL-2.0
# The web page. See docs/page.md.

# The compiler's list of dependencies leaves out what the assembler includes.
$(foreach variant,/ /checked/ /fuzz/,$(BUILD)$(variant)daemon/page/page.o): \
	daemon/page/index.html daemon/page/openapi.json $(wildcard daemon/page/assets/*)

TEST_PACKAGES += chromium chromium-driver python3-selenium fonts-dejavu-core

## make lint-page   check the page's JavaScript with eslint, and its types with tsc
# Debian's modules are not on the path of a Node.js from elsewhere.
lint-page:
	@scripts/need-packages eslint node-typescript
	@NODE_PATH=/usr/share/nodejs /usr/bin/eslint --format unix daemon/page/assets
	@/usr/bin/tsc --project daemon/page

.PHONY: lint-page
