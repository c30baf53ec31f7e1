/* SPDX-License-Identifier: GPL-2.0 */
/* The hooks of a uprobe or a uretprobe: functions of a program or a library. */
#ifndef BRBED_KINDS_UPROBE_H
#define BRBED_KINDS_UPROBE_H

#include "privileged/resolve/hook.h"

/* As hooks_find(). */
int user_hooks_find(struct symboliser *symboliser, const struct trigger *trigger,
		    struct hook_list *list, struct error *error);

/* As bpftrace does, takes a bare @name for a program on PATH, or for a library such as "libc". */
bool hook_find_file(const char *name, char path[PATH_MAX]);

/* Whether @status is of the same file, with the same contents. */
bool probed_file_is(const struct probed_file *file, const struct stat *status);
bool probed_file_was_rewritten(const struct probed_file *file);

/* Says where calls can get to that @list's probes do not see the return of. Empty if nowhere. */
void user_hooks_explain_missed(const struct hook_list *list, char *text, size_t size);

#endif /* BRBED_KINDS_UPROBE_H */
