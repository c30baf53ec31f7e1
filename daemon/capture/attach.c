// SPDX-License-Identifier: GPL-2.0
/* Attaches a loaded program to a hook of any kind. */
#include <bpf/bpf.h>

#include "capture/attach.h"

/* The one format bit of the kprobe and uprobe PMUs. */
#define PROBE_AT_RETURN 0x1

static int attach_link(const struct hook *hook, int program_fd, struct error *error)
{
	int fd = bpf_raw_tracepoint_open(hook->btf_id ? NULL : hook->name, program_fd);

	if (fd >= 0)
		return fd;
	if (fd == -ENOENT && hook->kind == TRIGGER_TRACEPOINT)
		return error_set(error, fd, "this kernel has no such tracepoint");
	if (fd == -EPERM || is_shortage(fd) || hook->kind == TRIGGER_TRACEPOINT)
		return host_explain_bpf(fd, "attach its program", error);
	return error_set(
		error, -EOPNOTSUPP,
		"the kernel cannot attach to %s (%s): it is marked notrace, or ftrace is off; try a caller, or kprobe:%s",
		hook->name, strerror(-fd), hook->name);
}

static int describe_probe(const struct hook *hook, struct perf_event_attr *attr,
			  struct error *error)
{
	bool in_kernel = hook->kind == TRIGGER_KPROBE || hook->kind == TRIGGER_KRETPROBE;
	bool at_return = hook->kind == TRIGGER_KRETPROBE || hook->kind == TRIGGER_URETPROBE;
	long type = host_read_number(-1, "/sys/bus/event_source/devices/%s/type",
				     in_kernel ? "kprobe" : "uprobe");

	if (is_shortage(-errno))
		return host_explain_perf(-errno, "create the probe", error);
	if (type < 0)
		return error_set(error, -EOPNOTSUPP, "this kernel was built without %s",
				 in_kernel ? "CONFIG_KPROBE_EVENTS; use fentry: or fexit: instead" :
					     "CONFIG_UPROBE_EVENTS");
	*attr = (struct perf_event_attr){
		.type = type,
		.config = at_return ? PROBE_AT_RETURN : 0,
		.disabled = true,
		.probe_offset = hook->address,
	};
	if (!in_kernel)
		attr->uprobe_path = (uintptr_t)hook->scope;
	else if (!hook->address)
		attr->kprobe_func = (uintptr_t)hook->name;
	return 0;
}

/* The program runs on every CPU, whichever one the event is opened on. */
static int attach_probe(const struct hook *hook, int program_fd, struct error *error)
{
	int fd __cleanup(close) = -1;
	struct perf_event_attr attr;
	int err = describe_probe(hook, &attr, error);

	if (err)
		return err;
	fd = perf_open(&attr, sched_getcpu());
	err = fd < 0 ? fd : perf_run_program(fd, program_fd);
	if (err == -EPERM || err == -EACCES || is_shortage(err))
		return host_explain_perf(err, "create the probe", error);
	if (err)
		return error_set(error, -EOPNOTSUPP,
				 "the kernel cannot put a probe on %s (%s); try one of its callers",
				 hook->name, strerror(-err));
	return take_fd(&fd);
}

static int attach_samples(const struct hook *hook, int program_fd, uint32_t branches,
			  struct cpu_events **events, struct error *error)
{
	struct perf_event_attr attr = recorder_attr(branches);
	bool of_cycles = !strcmp(hook->name, "cycles");
	struct pmus pmus;
	int err = host_pmus(&pmus);

	if (err)
		return host_explain_perf(err, "open the sampling event", error);
	attr.config = of_cycles ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
	attr.sample_period = hook->address;
	attr.pinned = false;
	if (!branches)
		attr.sample_type = attr.branch_sample_type = 0;
	if (of_cycles && !pmus.count) {
		log_warning(
			"with no PMU to count cycles, %s samples every %llu ns of CPU time instead",
			hook->scope, attr.sample_period);
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_CPU_CLOCK;
	}

	err = cpu_events_open(&attr, program_fd, events);
	if ((err == -ENOENT || err == -EOPNOTSUPP) && !of_cycles)
		return error_set(
			error, -EOPNOTSUPP,
			"this CPU has no counter of retired branches; use sample:cycles:%llu",
			attr.sample_period);
	return err ? host_explain_perf(err, "open the sampling event", error) : 0;
}

int attach(const struct hook *hook, int program_fd, uint32_t branches, struct hook_link *link,
	   struct error *error)
{
	*link = (struct hook_link){ .fd = -1 };
	switch (hook->kind) {
	case TRIGGER_SAMPLE:
		return attach_samples(hook, program_fd, branches, &link->samples, error);
	case TRIGGER_TRACEPOINT:
	case TRIGGER_FENTRY:
	case TRIGGER_FEXIT:
		link->fd = attach_link(hook, program_fd, error);
		break;
	default:
		link->fd = attach_probe(hook, program_fd, error);
	}
	return MIN(link->fd, 0);
}

void hook_link_close(struct hook_link *link)
{
	close_cleanup(&link->fd);
	cpu_events_close(link->samples);
	*link = (struct hook_link){ .fd = -1 };
}
