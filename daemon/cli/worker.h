/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon's second process, which counts and serves, and has no privilege. */
#ifndef BRBED_WORKER_H
#define BRBED_WORKER_H

#include "cli/cli.h"

/* A worker_fn, whose context is the struct arguments. */
int run_worker(void *arguments, uint64_t alive_ns, struct error *error);

#endif /* BRBED_WORKER_H */
