// SPDX-License-Identifier: GPL-2.0
/* The assembler writes the struct, since only the assembler knows the file's size. */
#include "http/openapi.h"

__asm__(".pushsection .rodata\n"
	"1: .asciz \"application/json\"\n"
	"2: .incbin \"daemon/http/openapi.json\"\n"
	"3: .popsection\n"
	".pushsection .data.rel.ro, \"aw\"\n"
	".balign 8\n"
	".globl openapi_file\n"
	".hidden openapi_file\n"
	"openapi_file: .dc.a 1b, 2b, 3b - 2b\n"
	".popsection\n");
