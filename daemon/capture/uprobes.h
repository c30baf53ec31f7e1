/* SPDX-License-Identifier: GPL-2.0 */
/* Puts a program on each site of a user function: in every process, or only in a command's. */
#ifndef BRBED_UPROBES_H
#define BRBED_UPROBES_H

#include "capture/hook.h"
#include "capture/uprobe_events.h"

struct uprobes;

/*
 * With @events, the probes go only into the programs that this thread goes on to start, if the
 * kernel allows that. Without, the program must have been loaded for ATTACH_UPROBE_MULTI.
 */
int uprobes_attach(const struct hook *hook, int program_fd, struct uprobe_events *events,
		   struct uprobes **uprobes, struct error *error);
void uprobes_close(struct uprobes *uprobes);
DEFINE_CLEANUP(struct uprobes *, uprobes_close)

/* Whether some are in a command's processes only. @uprobes may be NULL. */
bool uprobes_are_confined(const struct uprobes *uprobes);
/* Puts those into every process. */
int uprobes_widen(struct uprobes *uprobes);

/* Whether running it can change a process's privileges, which ends the process's perf events. */
bool file_changes_privileges(const char *path);

#endif /* BRBED_UPROBES_H */
