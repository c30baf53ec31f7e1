/* SPDX-License-Identifier: GPL-2.0 */
/* The worker's end of the channels to its monitor. For any thread. */
#ifndef BRBED_PRIVILEGE_CLIENT_H
#define BRBED_PRIVILEGE_CLIENT_H

#include "privilege/protocol.h"

/* Makes this process a worker, for good. Call it before any thread starts. */
void monitor_connect(const int sockets[NR_CHANNELS]);

/* Whether this process is a worker. Code that takes privilege then asks, and otherwise acts. */
bool monitor_is_apart(void);

/*
 * Fills up to @size bytes of @body. Returns the descriptor that came, 0 if none did, or a negative
 * errno with the reason in @error, which may be NULL.
 */
int monitor_ask(const struct question *question, void *body, size_t size, struct error *error);
/* For a body of unknown size, which it returns. The caller frees @body. */
ssize_t monitor_fetch_new(const struct question *question, void **body, struct error *error);
/* For the questions about a path. Returns the descriptor. */
int monitor_open(enum question_kind kind, uint32_t pid, const char *path);

#endif /* BRBED_PRIVILEGE_CLIENT_H */
