/* SPDX-License-Identifier: GPL-2.0 */
/* A piece of arm64 code as its file has it, which is before the kernel patches itself. */
#ifndef BRBED_MACHINE_CODE_H
#define BRBED_MACHINE_CODE_H

#include "place.h"

#define CODE_MAX_BYTES 4096

struct machine_code {
	place_t start;
	uint32_t nr_words;
	uint32_t words[];
};

#endif /* BRBED_MACHINE_CODE_H */
