// SPDX-License-Identifier: GPL-2.0
/*
 * Names PLT entries, through which most calls into a library pass, and which have no symbols.
 * Linkers order and pad them differently, so each is decoded to the GOT slot that it jumps through.
 */
#include <endian.h>

#include "base/text.h"
#include "elf/symbols.h"

#define ARM64_BTI_C 0xd503245f

struct got_slot {
	uint64_t address;
	const char *name;
};

struct got_slots {
	ARRAY(struct got_slot) all;
};

struct stub {
	uint64_t slot;
	size_t size;
};

static uint32_t word_at(const uint8_t *code)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	return le32toh(word);
}

/* [endbr64] [bnd] jmp *slot(%rip) */
static struct stub decode_x86(const uint8_t *code, size_t left, uint64_t address, size_t entry_size)
{
	struct stub stub = { .size = entry_size == 8 ? 8 : 16 };
	size_t at = 0;

	if (left < stub.size)
		return stub;
	if (!memcmp(code, "\xf3\x0f\x1e\xfa", 4))
		at += 4;
	if (code[at] == 0xf2)
		at++;
	if (at + 6 <= stub.size && code[at] == 0xff && code[at + 1] == 0x25)
		stub.slot = address + at + 6 + (int32_t)word_at(code + at + 2);
	return stub;
}

/* [bti c] adrp x16, page; ldr x17, [x16, #offset]; add x16, x16, #offset; [autia1716] br x17 */
static struct stub decode_arm64(const uint8_t *code, size_t left, uint64_t address)
{
	size_t at = left >= 4 && word_at(code) == ARM64_BTI_C ? 4 : 0;
	struct stub none = { .size = 4 };
	uint32_t adrp, load, pages;
	bool is_signed;

	if (left < at + 16)
		return none;
	adrp = word_at(code + at);
	load = word_at(code + at + 4);
	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return none;
	pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	is_signed = word_at(code + at + 12) != 0xd61f0220;
	return (struct stub){
		.slot = ((address + at) & ~0xfffULL) + (int64_t)(int32_t)(pages << 11) * 2 +
			(load >> 10 & 0xfff) * 8,
		.size = at + (is_signed ? 20 : 16),
	};
}

static int read_relocations(struct got_slots *slots, Elf *elf, Elf_Scn *section, size_t table_index)
{
	Elf_Scn *table = elf_getscn(elf, table_index);
	Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
	GElf_Rela relocation;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!gelf_getshdr(table, &header) || header.sh_type != SHT_DYNSYM)
		return 0;
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		struct got_slot slot = { .address = relocation.r_offset };

		if (!gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol) ||
		    !symbol.st_name)
			continue;
		slot.name = elf_strptr(elf, header.sh_link, symbol.st_name);
		if (slot.name && array_push(&slots->all, slot))
			return -ENOMEM;
	}
	return 0;
}

static int by_address(const void *left, const void *right)
{
	const struct got_slot *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

static int read_entries(struct elf_symbols *symbols, const struct got_slots *slots, int machine,
			Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	struct stub stub;

	for (size_t at = 0; data && data->d_buf && at < data->d_size; at += stub.size) {
		const uint8_t *code = (const uint8_t *)data->d_buf + at;
		struct elf_symbol symbol = { .address = header->sh_addr + at, .is_stub = true };
		size_t left = data->d_size - at, below;

		stub = machine == EM_AARCH64 ?
			       decode_arm64(code, left, symbol.address) :
			       decode_x86(code, left, symbol.address, header->sh_entsize);
		below = count_up_to(slots->all.items, slots->all.count, address, stub.slot);
		if (!stub.slot || !below || slots->all.items[below - 1].address != stub.slot)
			continue;
		symbol.name = slots->all.items[below - 1].name;
		symbol.size = stub.size;
		if (array_push(&symbols->all, symbol))
			return -ENOMEM;
	}
	return 0;
}

int elf_symbols_read_stubs(struct elf_symbols *symbols, const struct elf_file *file)
{
	int machine = file->header.e_machine, err = 0;
	struct got_slots slots = {};
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	const char *name;

	if (machine != EM_X86_64 && machine != EM_AARCH64)
		return 0;
	while (!err && (section = elf_file_next_section(file, section, &header, &name)))
		if (header.sh_type == SHT_RELA)
			err = read_relocations(&slots, file->elf, section, header.sh_link);
	array_sort(&slots.all, by_address);
	while (!err && (section = elf_file_next_section(file, section, &header, &name)))
		if (text_starts_with(name, ".plt"))
			err = read_entries(symbols, &slots, machine, section, &header);
	free(slots.all.items);
	return err;
}
