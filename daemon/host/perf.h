/* SPDX-License-Identifier: GPL-2.0 */
/* The system calls of a perf event. */
#ifndef BRBED_HOST_PERF_H
#define BRBED_HOST_PERF_H

#include <linux/perf_event.h>

#include "base/base.h"

/* perf_event_open(), for all processes. Returns the descriptor. */
int perf_open(const struct perf_event_attr *attr, int cpu);
/* The same for the calling thread, on any CPU. */
int perf_open_for_self(const struct perf_event_attr *attr);
/* Has the disabled event @fd run a program, and enables it. */
int perf_run_program(int fd, int program_fd);

/*
 * Whether the one time in the event's read_format differs from @last_ns, which it then updates. An
 * event stops for good when its CPU goes offline, and a pinned one if it loses its counter.
 */
bool perf_clock_moved(int fd, uint64_t *last_ns);

#endif /* BRBED_HOST_PERF_H */
