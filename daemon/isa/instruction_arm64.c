// SPDX-License-Identifier: GPL-2.0
/* The flow of control in arm64 code. */
#include <endian.h>

#include "isa/isa.h"

static const struct form {
	uint32_t mask, bits;
	enum flow flow;
	uint8_t shift, width; /* of a distance in words */
} forms[] = {
	{ 0xfc000000, 0x14000000, FLOW_JUMP, 0, 26 },	 /* b */
	{ 0xfc000000, 0x94000000, FLOW_CALL, 0, 0 },	 /* bl */
	{ 0xff000000, 0x54000000, FLOW_BRANCH, 5, 19 },	 /* b.cond */
	{ 0x7e000000, 0x34000000, FLOW_BRANCH, 5, 19 },	 /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, FLOW_BRANCH, 5, 14 },	 /* tbz, tbnz */
	{ 0xfefff000, 0xd61f0000, FLOW_INDIRECT, 0, 0 }, /* br, braa */
	{ 0xfefff000, 0xd63f0000, FLOW_CALL, 0, 0 },	 /* blr, blraa */
	{ 0xfffff000, 0xd65f0000, FLOW_RETURN, 0, 0 },	 /* ret, retaa */
	{ 0xffe0001f, 0xd4200000, FLOW_STOP, 0, 0 },	 /* brk */
	{ 0xffff0000, 0x00000000, FLOW_STOP, 0, 0 },	 /* udf */
};

#define AUTHENTICATES (1U << 11)

static uint64_t relative(uint64_t address, uint32_t word, unsigned int shift, unsigned int width)
{
	return address + (int64_t)((int32_t)(word << (32 - shift - width)) >> (32 - width)) * 4;
}

static void decode_reference(uint32_t word, uint64_t address, struct instruction *instruction)
{
	/* By the top two bits, for a general register and for a vector one. */
	static const uint8_t literal_sizes[2][4] = { { 4, 8, 4, 0 }, { 4, 8, 16, 0 } };
	bool is_literal = (word & 0x3b000000) == 0x18000000;

	if (is_literal || (word & 0x9f000000) == 0x10000000 /* adr */)
		instruction->refers_to = relative(address, word, 5, 19);
	if (is_literal)
		instruction->literal_size = literal_sizes[word >> 26 & 1][word >> 30];
}

int arm64_instruction(struct code_bytes code, struct instruction *instruction)
{
	uint32_t word;

	if (code.size < sizeof(word))
		return -EILSEQ;
	memcpy(&word, code.bytes, sizeof(word));
	word = le32toh(word);
	*instruction = (struct instruction){
		.size = sizeof(word),
		.operand = { .base = word >> 5 & 31, .index = NO_REGISTER },
	};
	decode_reference(word, code.address, instruction);
	for (const struct form *form = forms; form < forms + ARRAY_SIZE(forms); form++) {
		if ((word & form->mask) != form->bits)
			continue;
		instruction->flow = form->flow;
		if (form->width)
			instruction->target =
				relative(code.address, word, form->shift, form->width);
		else
			instruction->refuses_probe = word & AUTHENTICATES;
	}
	return 0;
}
