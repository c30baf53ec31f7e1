// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the running kernel's code, JIT output included, from /proc/kcore, and this program's from
 * its own memory. It knows A64 encodings and nothing of the emulator or of the kernel's decoder.
 */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "pathcheck.h"
#include "support.h"

#define PAGE_BYTES	     4096
#define CACHED_PAGES	     4096
#define REMEMBERED_STEPS     65536
#define LONGEST_STRAIGHT_RUN 16384
#define MAX_SEGMENTS	     16

/* Beside the PERF_BR_* types, what an instruction can be. */
enum {
	ORDINARY = -1,
	BARRIER = -2,
	ALWAYS_TRAPS = -3
};

struct instruction {
	int kind;
	uint64_t target; /* of a direct branch, else 0 */
};

struct page {
	uint64_t address;
	uint32_t words[PAGE_BYTES / 4];
};

/* A branch, with the target of the one before it. */
struct step {
	uint64_t start, from, to, type;
};

/* An entry of the kernel's table of static branches, which are now a NOP and now a B. */
struct jump_entry {
	int32_t code;
	int32_t target;
	int64_t key;
};

struct pathcheck {
	bool isb_is_branch;
	int kcore;
	int segment_count;
	Elf64_Phdr segments[MAX_SEGMENTS];
	uint64_t vectors;
	uint64_t jump_table;
	size_t jump_count;
	struct jump_entry *jumps;
	struct path_totals totals;
	struct page pages[CACHED_PAGES];
	struct step good_steps[REMEMBERED_STEPS];
};

extern const char __executable_start[], etext[];

static bool in_kernel(uint64_t address)
{
	return address >> 63;
}

/* This program is linked at a fixed, low address, where no other in the guest has code. */
static bool readable(uint64_t address)
{
	return in_kernel(address) ||
	       (address >= (uintptr_t)__executable_start && address < (uintptr_t)etext);
}

static void read_kernel(const struct pathcheck *check, uint64_t address, void *to, size_t size)
{
	for (int i = 0; i < check->segment_count; i++) {
		const Elf64_Phdr *segment = &check->segments[i];
		uint64_t offset = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && offset < segment->p_memsz &&
		    pread(check->kcore, to, size, segment->p_offset + offset) == (ssize_t)size)
			return;
	}
	errx(1, "/proc/kcore has nothing at %#lx", address);
}

static uint32_t word_at(struct pathcheck *check, uint64_t address)
{
	struct page *page = &check->pages[address / PAGE_BYTES % CACHED_PAGES];
	uint64_t start = address - address % PAGE_BYTES;

	if (!in_kernel(address))
		return *(const uint32_t *)address;
	if (page->address != start)
		read_kernel(check, start, page->words, PAGE_BYTES);
	page->address = start;
	return page->words[address % PAGE_BYTES / 4];
}

static uint64_t relative_target(uint64_t address, uint32_t word, int shift, int bits)
{
	return address + (int64_t)((int32_t)(word << (32 - shift - bits)) >> (32 - bits)) * 4;
}

static struct instruction decode(uint32_t word, uint64_t address)
{
	static const struct {
		uint32_t mask, value;
		int kind, shift, bits;
	} encodings[] = {
		{ 0xfc000000, 0x14000000, PERF_BR_UNCOND, 0, 26 },
		{ 0xfc000000, 0x94000000, PERF_BR_CALL, 0, 26 },
		{ 0xff000000, 0x54000000, PERF_BR_COND, 5, 19 }, /* B.cond, BC.cond */
		{ 0x7e000000, 0x34000000, PERF_BR_COND, 5, 19 }, /* CBZ, CBNZ */
		{ 0x7e000000, 0x36000000, PERF_BR_COND, 5, 14 }, /* TBZ, TBNZ */
		{ 0xfeff0000, 0xd61f0000, PERF_BR_IND, 0, 0 },	 /* these four, signed or not */
		{ 0xfeff0000, 0xd63f0000, PERF_BR_IND_CALL, 0, 0 },
		{ 0xffff0000, 0xd65f0000, PERF_BR_RET, 0, 0 },
		{ 0xffff0000, 0xd69f0000, PERF_BR_ERET, 0, 0 },
		{ 0xffe0001f, 0xd4000001, PERF_BR_SYSCALL, 0, 0 },
		{ 0xfffff0ff, 0xd50330df, BARRIER, 0, 0 },
		{ 0xffe0001f, 0xd4200000, ALWAYS_TRAPS, 0, 0 }, /* BRK */
		{ 0xffff0000, 0x00000000, ALWAYS_TRAPS, 0, 0 }, /* UDF */
	};

	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++) {
		int bits = encodings[i].bits;

		if ((word & encodings[i].mask) == encodings[i].value)
			return (struct instruction){
				encodings[i].kind,
				bits ? relative_target(address, word, encodings[i].shift, bits) : 0
			};
	}
	return (struct instruction){ ORDINARY, 0 };
}

static struct instruction instruction_at(struct pathcheck *check, uint64_t address)
{
	return decode(word_at(check, address), address);
}

/* Where the static branch at @address goes when it is on, or 0 if there is none. */
static uint64_t static_branch_target(const struct pathcheck *check, uint64_t address)
{
	for (size_t i = 0; i < check->jump_count; i++) {
		uint64_t entry = check->jump_table + i * sizeof(struct jump_entry);

		if (entry + check->jumps[i].code == address)
			return entry + sizeof(int32_t) + check->jumps[i].target;
	}
	return 0;
}

static const char *check_straight_run(struct pathcheck *check, uint64_t start, uint64_t end)
{
	if (end - start > LONGEST_STRAIGHT_RUN)
		return "its source does not follow the previous target";
	for (uint64_t address = start; address < end; address += 4) {
		int kind = instruction_at(check, address).kind;

		if (kind == ORDINARY || kind == PERF_BR_COND ||
		    (kind == BARRIER && !check->isb_is_branch) ||
		    (kind == PERF_BR_UNCOND && static_branch_target(check, address)))
			continue;
		return "an unconditional branch lies between the previous target and its source";
	}
	return NULL;
}

static bool is_exception(int type)
{
	return type == PERF_BR_SYSCALL || type == PERF_BR_IRQ || type == PERF_BR_EXTEND_ABI;
}

static const char *check_branch(struct pathcheck *check, const struct step *step)
{
	struct instruction source = instruction_at(check, step->from);

	if (source.kind == BARRIER && check->isb_is_branch)
		source = (struct instruction){ PERF_BR_UNCOND, step->from + 4 };
	if (source.kind == ORDINARY && static_branch_target(check, step->from))
		source = (struct instruction){ PERF_BR_UNCOND,
					       static_branch_target(check, step->from) };
	if (source.kind != (int)step->type)
		return "its source is not a branch of its type";
	if (source.target && source.target != step->to)
		return "its source branches somewhere else";
	return NULL;
}

static const char *check_step(struct pathcheck *check, const struct step *step)
{
	/* A system call's source is the instruction after it. */
	uint64_t end = step->type == PERF_BR_SYSCALL ? step->from - 4 : step->from;
	const char *fault = NULL;

	if (is_exception(step->type) && (step->to - check->vectors >= 0x800 || step->to % 0x80))
		return "its target is no exception vector";
	if (!readable(step->from)) {
		if (step->start && readable(step->start))
			return "its source is in another program than the previous target";
		return NULL;
	}
	if (step->type == PERF_BR_SYSCALL && instruction_at(check, end).kind != PERF_BR_SYSCALL)
		return "no SVC precedes its source";
	if (!is_exception(step->type))
		fault = check_branch(check, step);
	if (!fault && step->start)
		fault = check_straight_run(check, step->start, end);
	return fault;
}

const char *pathcheck(struct pathcheck *check, const struct perf_branch_entry *entries, int count,
		      int *at)
{
	check->totals.records += count;
	for (int i = 0; i < count; i++) {
		struct step step = { i + 1 < count ? entries[i + 1].to : 0, entries[i].from,
				     entries[i].to, entries[i].type };
		struct step *known = &check->good_steps[(step.start * 5 + step.from * 3 + step.to) /
							4 % REMEMBERED_STEPS];
		const char *fault;

		check->totals.unreadable += !readable(step.from);
		if (step.from && !((known->start ^ step.start) | (known->from ^ step.from) |
				   (known->to ^ step.to) | (known->type ^ step.type)))
			continue;
		fault = step.from && step.to ? check_step(check, &step) : "it lacks an end";
		if (fault) {
			*at = i;
			return fault;
		}
		*known = step;
	}
	return NULL;
}

static void open_kcore(struct pathcheck *check)
{
	Elf64_Ehdr header;

	check->kcore = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	if (check->kcore < 0 || pread(check->kcore, &header, sizeof(header), 0) < 0 ||
	    pread(check->kcore, check->segments, sizeof(check->segments), header.e_phoff) < 0)
		err(1, "/proc/kcore");
	check->segment_count = header.e_phnum < MAX_SEGMENTS ? header.e_phnum : MAX_SEGMENTS;
}

struct pathcheck *pathcheck_new(bool isb_is_branch)
{
	struct pathcheck *check = calloc(1, sizeof(*check));
	size_t table_bytes;

	if (!check)
		err(1, "calloc");
	check->isb_is_branch = isb_is_branch;
	open_kcore(check);
	check->vectors = kernel_symbol("vectors");
	check->jump_table = kernel_symbol("__start___jump_table");
	table_bytes = kernel_symbol("__stop___jump_table") - check->jump_table;
	check->jump_count = table_bytes / sizeof(struct jump_entry);
	check->jumps = malloc(table_bytes);
	if (!check->jumps)
		err(1, "malloc");
	read_kernel(check, check->jump_table, check->jumps, table_bytes);
	return check;
}

struct path_totals pathcheck_totals(const struct pathcheck *check)
{
	return check->totals;
}
