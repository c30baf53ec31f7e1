/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the files that describe an object, checks them, and leaves them open in the parser. */
#ifndef BRBED_FINDER_H
#define BRBED_FINDER_H

#include "symbolise/parser.h"
#include "symbolise/symboliser.h"

struct finder {
	const struct objects *objects;
	const struct symboliser_options *options;
	struct parser *parser;
};

/*
 * Fills @slot. Returns 0, -ENOENT if no file fits, or an error of parser_ask(). Says why a file
 * was passed over unless @quietly. Sets @tenure to that of the pin or the copy that makes the files
 * harmless to hold, or to 0.
 */
int finder_open_object(const struct finder *finder, const struct object *object, uint32_t slot,
		       bool quietly, uint64_t *tenure);

/* The same for a file that the user named, with the reason for a failure in @error. */
int finder_open_path(const struct finder *finder, const char *path, uint32_t slot,
		     struct error *error);

/* A recording may have padded a short build ID with zeros. */
bool build_id_fits(const struct object *object, const uint8_t *bytes, size_t size);

/* What lies between the brackets of a module's name, as the kernel spells it. */
char *module_name(const struct object *module, char *name, size_t size);

#endif /* BRBED_FINDER_H */
