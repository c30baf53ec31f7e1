/* SPDX-License-Identifier: GPL-2.0 */
/* Who may ask, and the secrets that decide it. */
#ifndef BRBED_HTTP_ACCESS_H
#define BRBED_HTTP_ACCESS_H

#include "config/config.h"

/* What is not configured is NULL. */
struct secrets {
	char *certificate;
	char *key;
	char *token_file;
	const char *token; /* within token_file */
};

/* Call secrets_destroy() even if it fails. */
int secrets_read(struct secrets *secrets, const struct server_config *config, struct error *error);
void secrets_destroy(struct secrets *secrets);

/* Each takes a header's value, or NULL if there is none. */
bool is_local_host(const char *host);
bool has_token(const char *authorization, const char *token);

/* Whether the connection @fd is root's or the starting user's, or came by a socket file's mode. */
bool peer_is_trusted(int fd);

#endif /* BRBED_HTTP_ACCESS_H */
