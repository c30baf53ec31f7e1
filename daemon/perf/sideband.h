/* SPDX-License-Identifier: GPL-2.0 */
/* perf's side-band records, which tell of code and processes that come and go. */
#ifndef BRBED_PERF_SIDEBAND_H
#define BRBED_PERF_SIDEBAND_H

#include "perf/cursor.h"

/* The fixed parts of records. A name follows those that have one. */
struct mmap_body {
	uint32_t pid, tid;
	uint64_t start, length, offset;
};

/* What MMAP2 adds. */
struct mmap2_body {
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, generation;
		};
		struct { /* with PERF_RECORD_MISC_MMAP_BUILD_ID */
			uint8_t build_id_size, reserved[3], build_id[20];
		};
	};
	uint32_t protection, flags;
};

struct comm_body {
	uint32_t pid, tid;
};

struct task_body {
	uint32_t pid, parent_pid, tid, parent_tid;
	uint64_t time;
};

struct ksymbol_body {
	uint64_t start;
	uint32_t length;
	uint16_t type, flags;
};

/* Any of them, decoded. The members that its type lacks are 0. */
struct sideband_record {
	uint32_t type; /* PERF_RECORD_*, with MMAP for MMAP2 too */
	uint16_t misc;
	struct task_body task;	/* of COMM, FORK and EXIT */
	struct mmap_body range; /* of MMAP and KSYMBOL */
	struct mmap2_body file;
	bool is_unregistered; /* a KSYMBOL that goes */
	const char *name;     /* in the record */
};

bool is_sideband(uint32_t type);
/* Returns false if the record is none of them, or is too short. */
bool sideband_decode(struct perf_record record, struct sideband_record *decoded);
/* Whether a mapping of this name has no file behind it. */
bool mapping_is_anonymous(const char *name);

#endif /* BRBED_PERF_SIDEBAND_H */
