/* SPDX-License-Identifier: GPL-2.0 */
/* What one machine instruction does to the flow of control. */
#ifndef BRBED_ISA_ISA_H
#define BRBED_ISA_ISA_H

#include "base/base.h"
#include "probe_site.h"

enum flow {
	FLOW_ON,
	FLOW_CALL,
	FLOW_BRANCH,   /* to @target, or on */
	FLOW_JUMP,     /* to @target */
	FLOW_INDIRECT, /* by @operand */
	FLOW_SWITCH,   /* an indirect jump that the compiler has marked as a switch's */
	FLOW_RETURN,
	FLOW_STOP,
};

struct instruction {
	uint8_t size;
	enum flow flow;
	uint64_t target;
	struct jump_operand
		operand; /* with no base if it reads one pointer, or a table at @target */
	bool refuses_probe;
	uint64_t refers_to;   /* an address that it reads or computes from its own, or 0 */
	uint8_t literal_size; /* of what it reads there, if that is known to be all of the data */
};

struct code_bytes {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
};

/* Each decodes the start of @code, or returns -EILSEQ. */
int arm64_instruction(struct code_bytes code, struct instruction *instruction);
int x86_instruction(struct code_bytes code, bool is_64_bit, struct instruction *instruction);

#endif /* BRBED_ISA_ISA_H */
