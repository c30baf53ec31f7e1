/* SPDX-License-Identifier: GPL-2.0 */
/* The processes that this one has started, and those that they have. */
#ifndef BRBED_DESCENDANTS_H
#define BRBED_DESCENDANTS_H

#include "base/base.h"

/*
 * Sends @signal, which may be 0, to the descendants in this process's group or in @group. Returns
 * how many of those are running. An orphan counts only if this process is its subreaper.
 */
size_t descendants_signal(pid_t group, int signal);

#endif /* BRBED_DESCENDANTS_H */
