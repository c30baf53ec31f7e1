// SPDX-License-Identifier: GPL-2.0
/* The public spellings of sources, branch types, outcomes and roles. */
#include "report.h"

const char *source_name(enum source source)
{
	static const char *const names[] = {
		[SOURCE_BRBE] = "brbe",
		[SOURCE_LBR] = "lbr",
		[SOURCE_CALLSTACK] = "callstack",
		[SOURCE_RECORDING] = "recording",
	};

	return names[source];
}

const char *branch_type_name(enum branch_type type)
{
	static const char *const names[NR_BRANCH_TYPES] = {
		[BRANCH_UNKNOWN] = "unknown", [BRANCH_COND] = "cond",
		[BRANCH_JUMP] = "jump",	      [BRANCH_IND_JUMP] = "ind_jump",
		[BRANCH_CALL] = "call",	      [BRANCH_IND_CALL] = "ind_call",
		[BRANCH_RET] = "ret",	      [BRANCH_SYSCALL] = "syscall",
		[BRANCH_ERET] = "eret",	      [BRANCH_IRQ] = "irq",
		[BRANCH_TRAP] = "trap",	      [BRANCH_FAULT] = "fault",
	};

	return names[type];
}

const char *outcome_name(enum outcome outcome)
{
	static const char *const names[NR_OUTCOMES] = {
		[OUTCOME_FILTERED] = "filtered", [OUTCOME_RATE_LIMITED] = "rate_limited",
		[OUTCOME_EMPTY] = "empty",	 [OUTCOME_LOST] = "lost",
		[OUTCOME_MISSED] = "missed",	 [OUTCOME_CAPTURED] = "captured",
	};

	return names[outcome];
}

const char *role_name(enum condition_role role)
{
	static const char *const names[] = {
		[ROLE_LEADS_THERE] = "leads_there", [ROLE_DIFFERS] = "differs",
		[ROLE_PASSES_ON] = "passes_on",	    [ROLE_AFTERMATH] = "aftermath",
		[ROLE_ORIGIN] = "origin",
	};

	return names[role];
}
