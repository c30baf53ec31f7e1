// SPDX-License-Identifier: GPL-2.0
/* Keeps the tables of objects and mappings in step with the running system. */
#include <stdatomic.h>

#include "capture/sideband.h"
#include "capture/survey.h"
#include "capture/watcher.h"

struct ksymbol_record {
	struct perf_event_header header;
	uint64_t address;
	uint32_t size;
	uint16_t type;
	uint16_t flags;
	char name[];
};

struct watcher {
	struct objects *objects;
	struct mappings *mappings;
	struct sideband *sideband;
	struct mapping kernel;
	uint64_t modules_digest;
	struct survey *_Atomic waiting;
	atomic_bool lost;
};

static void take_ksymbol(struct watcher *watcher, const struct ksymbol_record *record,
			 uint64_t time_ns)
{
	struct mapping mapping = { .start = record->address };
	struct object object;
	struct symbol symbol;
	int id;

	mappings_cut(watcher->mappings, PID_KERNEL, time_ns, record->address);
	if (record->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		return;
	object_describe_bpf(&object, &symbol, record->name, record->size);
	id = objects_add(watcher->objects, &object);
	if (id < 0)
		return;
	mapping.object = id;
	/* A trampoline claims a whole page, though programs are packed right behind it. */
	mapping.end = MIN(record->address + record->size,
			  mappings_next_start(watcher->mappings, PID_KERNEL, record->address));
	mappings_add(watcher->mappings, PID_KERNEL, time_ns, &mapping);
}

static void take_record(void *context, const struct perf_event_header *record, uint64_t time_ns)
{
	if (record->type == PERF_RECORD_KSYMBOL)
		take_ksymbol(context, (const void *)record, time_ns);
}

int watcher_new(struct objects *objects, struct mappings *mappings, struct watcher **result,
		struct error *error)
{
	struct watcher *watcher __cleanup(watcher_free) = calloc(1, sizeof(*watcher));
	struct survey *survey __cleanup(survey_free) = NULL;
	int err;

	if (!watcher)
		return error_no_memory(error);
	watcher->objects = objects;
	watcher->mappings = mappings;
	err = sideband_new(&watcher->sideband);
	if (err)
		return error_set(error, err, "cannot follow the kernel's code: %s", strerror(-err));
	watcher->lost = sideband_listen(watcher->sideband, false) < 0;

	watcher->modules_digest = survey_modules_digest();
	err = survey_kernel(NULL, &survey) ?: survey_apply(survey, objects, mappings, 0);
	if (err == -ENOMEM)
		return error_no_memory(error);
	if (err)
		log_warning(
			"kernel code will have no names: /proc/kallsyms is hidden; it takes CAP_SYSLOG, and kernel.kptr_restrict below 2");
	for (size_t i = 0; !err && i < survey->findings.count; i++)
		if (survey->findings.items[i].object.kind == OBJECT_KERNEL)
			watcher->kernel = survey->findings.items[i].mapping;
	*result = take_ptr(watcher);
	return 0;
}

void watcher_free(struct watcher *watcher)
{
	if (!watcher)
		return;
	survey_free(watcher->waiting);
	sideband_free(watcher->sideband);
	free(watcher);
}

int watcher_follow_processes(struct watcher *watcher, bool existing __maybe_unused,
			     struct error *error)
{
	int err = sideband_listen(watcher->sideband, true);

	return err < 0 ? error_set(error, err, "cannot follow processes: %s", strerror(-err)) : 0;
}

uint64_t watcher_drain(struct watcher *watcher)
{
	struct survey *survey __cleanup(survey_free) = atomic_exchange(&watcher->waiting, NULL);
	uint64_t now = monotonic_ns();

	if (sideband_drain(watcher->sideband, now, take_record, watcher))
		watcher->lost = true;
	if (survey)
		survey_apply(survey, watcher->objects, watcher->mappings, 0);
	return now;
}

int watcher_fd(const struct watcher *watcher)
{
	return sideband_fd(watcher->sideband);
}

void watcher_refresh(struct watcher *watcher)
{
	uint64_t digest = survey_modules_digest();
	struct survey *survey;

	if (!atomic_exchange(&watcher->lost, false) && digest == watcher->modules_digest)
		return;
	watcher->modules_digest = digest;
	if (watcher->kernel.object && !survey_kernel(&watcher->kernel, &survey))
		survey_free(atomic_exchange(&watcher->waiting, survey));
}

const struct object *watcher_kernel(const struct watcher *watcher)
{
	return watcher->kernel.object ? objects_get(watcher->objects, watcher->kernel.object) :
					NULL;
}
