/* SPDX-License-Identifier: GPL-2.0 */
/* How the daemon's worker gives up its privilege, and asks the monitor instead. */
#ifndef BRBED_WORKER_WORKER_H
#define BRBED_WORKER_WORKER_H

#include "base/base.h"
#include "privileged/monitor/protocol.h"

/* The worker's end of the channels to its monitor. For any thread. */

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

/* Takes every privilege from the worker. */

/* Capabilities and filters belong to a thread, so call it while there is only one. */
int confine(struct error *error);

/* The system calls that the worker may make. */

/* It binds this thread, and the threads and processes that it goes on to start. */
int syscall_filter_load(void);

#endif /* BRBED_WORKER_WORKER_H */
