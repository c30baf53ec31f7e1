# SPDX-License-Identifier: GPL-2.0
# The web page. See docs/page.md.

# The compiler's list of dependencies leaves out what the assembler includes.
$(foreach variant,/ /checked/ /fuzz/,$(BUILD)$(variant)daemon/page/page.o): \
	daemon/page/index.html $(wildcard daemon/page/assets/*)
