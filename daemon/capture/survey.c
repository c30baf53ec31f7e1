// SPDX-License-Identifier: GPL-2.0
/* Carries findings from the thread that read them to the tables. */
#include "capture/survey.h"
#include "symbolise/kallsyms.h"

struct survey *survey_new(uint32_t pid)
{
	struct survey *survey = calloc(1, sizeof(*survey));

	if (!survey)
		return NULL;
	survey->pid = pid;
	survey->read_ns = monotonic_ns();
	return survey;
}

static void free_finding(const struct finding *finding)
{
	free((void *)finding->object.name);
	free((void *)finding->object.symbols);
}

void survey_free(struct survey *survey)
{
	while (survey) {
		struct survey *next = survey->next;

		for (size_t i = 0; i < survey->findings.count; i++)
			free_finding(&survey->findings.items[i]);
		free(survey->findings.items);
		kallsyms_free(survey->kallsyms);
		free(survey);
		survey = next;
	}
}

int survey_add(struct survey *survey, const struct finding *finding)
{
	struct finding copy = *finding;

	copy.object.name = strdup(finding->object.name ?: "");
	if (!copy.object.name || array_push(&survey->findings, copy)) {
		free_finding(&copy);
		return -ENOMEM;
	}
	return 0;
}

uint64_t realtime_at(uint64_t time_ns)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec - (monotonic_ns() - time_ns);
}

static int by_start(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return COMPARE(a->mapping.start, b->mapping.start);
}

static bool has_module(const struct survey *survey, const struct object *module)
{
	for (size_t i = 0; i < survey->findings.count; i++) {
		const struct object *found = &survey->findings.items[i].object;

		if (!strcmp(found->name, module->name) &&
		    !memcmp(found->build_id, module->build_id, sizeof(found->build_id)))
			return true;
	}
	return false;
}

static void remove_other_modules(const struct survey *survey, const struct objects *objects,
				 struct mappings *mappings)
{
	uint64_t start = 0;

	while ((start = mappings_next_start(mappings, PID_KERNEL, start)) != UINT64_MAX) {
		const struct mapping *mapping =
			mappings_find(mappings, PID_KERNEL, UINT64_MAX, start);
		const struct object *object = objects_get(objects, mapping->object);

		if (object->kind == OBJECT_MODULE && !has_module(survey, object))
			mappings_cut(mappings, PID_KERNEL, survey->read_ns, start);
	}
}

/* Enters the objects, and lists the mappings of those that found room. */
static int list_findings(struct survey *survey, struct objects *objects, struct mapping *sorted,
			 size_t *nr_sorted)
{
	size_t count = survey->findings.count;

	array_sort(&survey->findings, by_start);
	for (size_t i = 0; i < count; i++) {
		struct finding *finding = &survey->findings.items[i];
		int id = objects_add(objects, &finding->object);

		if (id == -ENOMEM)
			return id;
		if (id < 0)
			continue;
		finding->mapping.object = id;
		/* Some ends in the kernel are only upper bounds. */
		if (i + 1 < count)
			finding->mapping.end = MIN(finding->mapping.end, finding[1].mapping.start);
		sorted[(*nr_sorted)++] = finding->mapping;
	}
	return 0;
}

int survey_apply(struct survey *survey, struct objects *objects, struct mappings *mappings,
		 uint64_t since_ns)
{
	struct mapping_list list = { .pid = survey->pid,
				     .since_ns = since_ns,
				     .read_ns = survey->read_ns };
	struct mapping *sorted;
	int err;

	if (survey->only_names) {
		remove_other_modules(survey, objects, mappings);
		return 0;
	}
	list.mappings = sorted = calloc(survey->findings.count + 1, sizeof(*sorted));
	if (!sorted)
		return -ENOMEM;
	err = list_findings(survey, objects, sorted, &list.count) ?:
								    mappings_restore(mappings, &list);
	free(sorted);
	return err;
}
