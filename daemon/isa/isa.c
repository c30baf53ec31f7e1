// SPDX-License-Identifier: GPL-2.0
/* The instruction sets that brbed decodes. */
#include "isa/isa.h"

const struct instruction_set *instruction_set_of(uint16_t elf_machine)
{
	static const struct instruction_set *const sets[] = { &arm64_set, &x86_64_set, &i386_set };

	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		if (sets[i]->elf_machine == elf_machine)
			return sets[i];
	return NULL;
}
