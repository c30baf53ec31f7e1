// SPDX-License-Identifier: GPL-2.0
/* Puts a program on each site of a user function. */
#include <bpf/bpf.h>
#include <sys/xattr.h>

#include "capture/host.h"
#include "capture/perf.h"
#include "capture/uprobes.h"

struct uprobe {
	int link_fd;
	int confined_id; /* of its event in tracefs, while it is in a command's processes only */
	/* The perf events that say which processes get it, where the link's own does not; or -1. */
	int inherited_fd;
	int wide_fd;
};

struct uprobes {
	size_t count;
	struct uprobe all[];
};

bool file_changes_privileges(const char *path)
{
	struct stat status;

	return (!stat(path, &status) && status.st_mode & (S_ISUID | S_ISGID)) ||
	       getxattr(path, "security.capability", NULL, 0) > 0;
}

/*
 * Returns an event for the program. It is not the inherited one, since the end of any copy of that
 * would detach the program. With enable_on_exec, brbed's own code stays as it is.
 */
static int open_confined(int id, struct uprobe *uprobe)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT, .config = id, .disabled = true, .enable_on_exec = true
	};
	int fd __cleanup(close) = id < 0 ? id : perf_open_for_self(&attr);

	/*
	 * Reading the count in samples, which Linux 6.12 allowed, keeps the scheduler from swapping two
	 * tasks' events. After that, the end of one task would take the other's probes away.
	 */
	attr.inherit = true;
	attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	uprobe->inherited_fd = fd < 0 ? fd : perf_open_for_self(&attr);
	if (uprobe->inherited_fd < 0) {
		log_debug("the probe goes into every process: %s", strerror(-uprobe->inherited_fd));
		return -1;
	}
	uprobe->confined_id = id;
	return take_fd(&fd);
}

/* The program runs on every CPU, whichever one the event is opened on. */
static int open_everywhere(const char *path, uint64_t offset)
{
	long type = host_read_number(-1, "/sys/bus/event_source/devices/uprobe/type");

	if (type < 0)
		return is_shortage(-errno) ? -errno : -ENOSYS;
	return perf_open(&(struct perf_event_attr){ .type = type,
						    .uprobe_path = (uintptr_t)path,
						    .probe_offset = offset },
			 sched_getcpu());
}

static int attach_site(const struct hook *hook, int program_fd, struct uprobe_events *events,
		       struct uprobes *uprobes)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = uprobes->count);
	uint64_t offset = hook->sites->all[uprobes->count].file_offset;
	struct uprobe *uprobe = &uprobes->all[uprobes->count++];
	int fd __cleanup(close) = -1;
	char path[32];

	*uprobe = (struct uprobe){ .inherited_fd = -1, .wide_fd = -1 };
	snprintf(path, sizeof(path), "/proc/self/fd/%d", hook->file->fd);
	if (events && !file_changes_privileges(path))
		fd = open_confined(uprobe_events_define(events, path, offset), uprobe);
	if (fd < 0)
		fd = open_everywhere(path, offset);
	uprobe->link_fd = fd < 0 ? fd : bpf_link_create(program_fd, fd, BPF_PERF_EVENT, &options);
	return MIN(uprobe->link_fd, 0);
}

int uprobes_attach(const struct hook *hook, int program_fd, struct uprobe_events *events,
		   struct uprobes **result, struct error *error)
{
	struct uprobes *uprobes __cleanup(uprobes_close) =
		calloc(1, sizeof(*uprobes) + hook->sites->count * sizeof(*uprobes->all));
	int err = uprobes ? 0 : -ENOMEM;

	while (!err && uprobes->count < hook->sites->count)
		err = attach_site(hook, program_fd, events, uprobes);
	if (err == -ENOSYS)
		return error_set(error, -EOPNOTSUPP,
				 "this kernel was built without CONFIG_UPROBE_EVENTS");
	if (err)
		return host_explain_probe(err, hook->name, error);
	*result = take_ptr(uprobes);
	return 0;
}

void uprobes_close(struct uprobes *uprobes)
{
	for (size_t i = 0; uprobes && i < uprobes->count; i++) {
		close_cleanup(&uprobes->all[i].wide_fd);
		close_cleanup(&uprobes->all[i].inherited_fd);
		close_cleanup(&uprobes->all[i].link_fd);
	}
	free(uprobes);
}

bool uprobes_are_confined(const struct uprobes *uprobes)
{
	for (size_t i = 0; uprobes && i < uprobes->count; i++)
		if (uprobes->all[i].confined_id)
			return true;
	return false;
}

/* A program belongs to the event in tracefs, and runs for every perf event that is opened on that. */
int uprobes_widen(struct uprobes *uprobes)
{
	for (struct uprobe *one = uprobes->all; one < uprobes->all + uprobes->count; one++) {
		struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
						.config = one->confined_id,
						.disabled = true };

		if (!one->confined_id)
			continue;
		one->confined_id = 0;
		one->wide_fd = perf_open(&attr, sched_getcpu());
		if (one->wide_fd < 0)
			return one->wide_fd;
	}
	return 0;
}
