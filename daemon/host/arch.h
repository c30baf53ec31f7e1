/* SPDX-License-Identifier: GPL-2.0 */
/* Where this architecture keeps arguments and results. Branch records need nothing of the kind. */
#ifndef BRBED_HOST_ARCH_H
#define BRBED_HOST_ARCH_H

#include <asm/ptrace.h>
#include <stddef.h>

#if defined(__x86_64__)

#define MULTIARCH "x86_64-linux-gnu"

#define REG(name)	   offsetof(struct pt_regs, name)
#define FUNCTION_ARGUMENTS REG(rdi), REG(rsi), REG(rdx), REG(rcx), REG(r8), REG(r9)
#define SYSCALL_ARGUMENTS  REG(rdi), REG(rsi), REG(rdx), REG(r10), REG(r8), REG(r9)
#define GO_ARGUMENTS \
	REG(rax), REG(rbx), REG(rcx), REG(rdi), REG(rsi), REG(r8), REG(r9), REG(r10), REG(r11)
#define RESULT_REGISTER REG(rax)
#define SP_REGISTER	REG(rsp)
/* There is none: the return address is on the stack. */
#define LINK_REGISTER SP_REGISTER
#define PC_REGISTER   REG(rip)

/* In the kernel's struct pt_regs, and in its struct task_struct: TS_COMPAT. */
#define SYSCALL_NUMBER_MEMBER "orig_ax"
#define COMPAT_FLAG_MEMBER    "thread_info.status"
#define COMPAT_FLAG	      0x2

#elif defined(__aarch64__)

#define MULTIARCH "aarch64-linux-gnu"

#define REG(n)		   offsetof(struct user_pt_regs, regs[n])
#define SYSCALL_ARGUMENTS  REG(0), REG(1), REG(2), REG(3), REG(4), REG(5)
#define FUNCTION_ARGUMENTS SYSCALL_ARGUMENTS, REG(6), REG(7)
#define GO_ARGUMENTS \
	FUNCTION_ARGUMENTS, REG(8), REG(9), REG(10), REG(11), REG(12), REG(13), REG(14), REG(15)
#define RESULT_REGISTER	      REG(0)
#define SP_REGISTER	      offsetof(struct user_pt_regs, sp)
#define LINK_REGISTER	      REG(30)
#define PC_REGISTER	      offsetof(struct user_pt_regs, pc)

/* In the kernel's struct pt_regs, and in its struct task_struct: _TIF_32BIT. */
#define SYSCALL_NUMBER_MEMBER "syscallno"
#define COMPAT_FLAG_MEMBER    "thread_info.flags"
#define COMPAT_FLAG	      (1 << 22)

#else
#error "brbed runs on x86-64 and arm64"
#endif

#endif /* BRBED_HOST_ARCH_H */
