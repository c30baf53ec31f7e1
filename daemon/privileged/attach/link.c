// SPDX-License-Identifier: GPL-2.0
/* Attaches a loaded program to a hook in the kernel. */
#include <bpf/bpf.h>

#include "privileged/attach/link.h"

/* The one format bit of the kprobe PMU. */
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

/* The program runs on every CPU, whichever one the event is opened on. */
static int attach_kprobe(const struct hook *hook, int program_fd, struct error *error)
{
	struct perf_event_attr attr = {
		.config = hook->kind == TRIGGER_KRETPROBE ? PROBE_AT_RETURN : 0,
		.disabled = true,
		.kprobe_func = hook->address ? 0 : (uintptr_t)hook->name,
		.probe_offset = hook->address,
	};
	long type = host_read_number(-1, "/sys/bus/event_source/devices/kprobe/type");
	int fd __cleanup(close) = -1;
	int err;

	if (is_shortage(-errno))
		return host_explain_probe(-errno, hook->name, error);
	if (type < 0)
		return error_set(
			error, -EOPNOTSUPP,
			"this kernel was built without CONFIG_KPROBE_EVENTS; use fentry: or fexit: instead");
	attr.type = type;
	fd = perf_open(&attr, sched_getcpu());
	err = fd < 0 ? fd : perf_run_program(fd, program_fd);
	return err ? host_explain_probe(err, hook->name, error) : take_fd(&fd);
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
		link->fd = attach_kprobe(hook, program_fd, error);
	}
	return MIN(link->fd, 0);
}

void hook_link_close(struct hook_link *link)
{
	close_cleanup(&link->fd);
	cpu_events_close(link->samples);
	*link = (struct hook_link){ .fd = -1 };
}
