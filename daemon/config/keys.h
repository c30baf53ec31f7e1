/* SPDX-License-Identifier: GPL-2.0 */
/* The keys of [server] and [trigger NAME], which are the command line's flags too. */
#ifndef BRBED_KEYS_H
#define BRBED_KEYS_H

#include "config/config.h"

enum section {
	SECTION_SERVER,
	SECTION_TRIGGER
};

struct key {
	const char *name;
	enum section section;
	/* @target is the section's struct server_config or struct trigger. */
	int (*set)(void *target, const char *value, struct error *error);
};

/* Blind to case, and to '-' for '_'. */
const struct key *key_find(const char *name);
/* Where a key stands in a set of up to 32. */
uint32_t key_bit(const struct key *key);
/* Explains that @name is no key of @section, and which is nearest. */
int key_unknown(const char *name, enum section section, struct error *error);

void server_config_init(struct server_config *server);

/* "90s", "5m", "1h" or "2d"; a bare number is seconds. */
int duration_parse(const char *text, uint32_t *seconds, struct error *error);

#endif /* BRBED_KEYS_H */
