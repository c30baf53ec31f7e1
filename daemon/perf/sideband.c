// SPDX-License-Identifier: GPL-2.0
/* Decodes perf's side-band records, from the kernel or from a recording. */
#include "base/text.h"
#include "perf/sideband.h"

bool is_sideband(uint32_t type)
{
	return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
	       type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT || type == PERF_RECORD_KSYMBOL;
}

static void read_ksymbol(struct cursor *body, struct sideband_record *decoded)
{
	struct ksymbol_body ksymbol;

	cursor_read(body, &ksymbol, sizeof(ksymbol));
	decoded->range = (struct mmap_body){ .start = ksymbol.start, .length = ksymbol.length };
	decoded->is_unregistered = ksymbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
}

bool sideband_decode(struct perf_record record, struct sideband_record *decoded)
{
	uint32_t type = record.header.type;
	struct cursor *body = &record.body;

	*decoded = (struct sideband_record){ .type = type == PERF_RECORD_MMAP2 ? PERF_RECORD_MMAP :
										 type,
					     .misc = record.header.misc };
	if (decoded->type == PERF_RECORD_MMAP)
		cursor_read(body, &decoded->range, sizeof(decoded->range));
	if (type == PERF_RECORD_MMAP2)
		cursor_read(body, &decoded->file, sizeof(decoded->file));
	if (type == PERF_RECORD_KSYMBOL)
		read_ksymbol(body, decoded);
	if (type == PERF_RECORD_COMM) {
		decoded->task.pid = cursor_u32(body);
		decoded->task.tid = cursor_u32(body);
	}
	if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT)
		cursor_read(body, &decoded->task, sizeof(decoded->task));
	else
		decoded->name = cursor_string(body);
	return is_sideband(type) && !body->overrun;
}

bool mapping_is_anonymous(const char *name)
{
	static const char *const prefixes[] = { "//", "/dev/zero", "/SYSV", "/anon_hugepage" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			return true;
	return name[0] != '/';
}
