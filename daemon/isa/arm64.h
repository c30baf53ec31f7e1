/* SPDX-License-Identifier: GPL-2.0 */
/* As much of an A64 instruction as it takes to follow a small constant through the code. */
#ifndef BRBED_ISA_ARM64_H
#define BRBED_ISA_ARM64_H

#include <stdint.h>

#define INSTRUCTION_SIZE 4

/* A set of registers has a bit for each of x0 to x30, and one for the flags. */
#define REG(number)	  ((number) < 31 ? 1U << (number) : 0)
#define REG_FLAGS	  (1U << 31)
#define REG_RESULT	  REG(0)
#define REGS_CALLEE_SAVED 0x3ff80000U
#define REG_NUMBER_FP	  29
#define REG_NUMBER_SP	  31

enum operation {
	OP_UNKNOWN,   /* the code is not at hand */
	OP_COMPUTE,   /* anything else, which makes `writes` out of `reads` */
	OP_CONSTANT,  /* `value` */
	OP_INSERT,    /* puts the upper half of `value` into a register, and keeps the lower */
	OP_COPY,      /* of at least the low 32 bits */
	OP_SELECT,    /* one of `reads`, by the flags */
	OP_LOAD,      /* data[0], and for a pair data[1], at `value` bytes from register `base` */
	OP_STORE,     /* the same */
	OP_CONDITION, /* may jump by `value` bytes */
	OP_JUMP,      /* by `value` bytes */
	OP_LEAVE,     /* to where a register or an exception says */
	OP_CALL,
	OP_RETURN,
	OP_STOP, /* a breakpoint, as for BUG() and WARN() */
};

struct instruction {
	uint32_t reads;
	uint32_t writes;
	int32_t value;
	uint8_t operation;
	uint8_t base;
	uint8_t size;	 /* of each item loaded or stored */
	uint8_t data[2]; /* register numbers, or 31 for none */
};

struct instruction arm64_decode(uint32_t word);

#endif /* BRBED_ISA_ARM64_H */
