# SPDX-License-Identifier: GPL-2.0
# The HTTP server. See docs/api.md.

TEST_PACKAGES += python3-jsonschema

# The compiler's list of dependencies leaves out what the assembler includes.
$(foreach variant,/ /checked/ /fuzz/,$(BUILD)$(variant)daemon/http/openapi.o): \
	daemon/http/openapi.json
