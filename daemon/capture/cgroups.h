/* SPDX-License-Identifier: GPL-2.0 */
/* Between the path of a version 2 cgroup and the id that the kernel knows it by. */
#ifndef BRBED_CGROUPS_H
#define BRBED_CGROUPS_H

#include "base/base.h"

/* @path is as in /proc/PID/cgroup, or the full path of the folder. */
int cgroup_id(const char *path, uint64_t *id, struct error *error);
/* Fails once the cgroup has been removed. */
int cgroup_path(uint64_t id, char *path, size_t size);

#endif /* BRBED_CGROUPS_H */
