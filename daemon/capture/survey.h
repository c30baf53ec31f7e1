/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Surveys: what the kernel or a process has mapped, as /proc and /sys show it. Any thread may make
 * one, since it touches no table; the thread that owns the tables then applies it.
 */
#ifndef BRBED_SURVEY_H
#define BRBED_SURVEY_H

#include "base/array.h"
#include "normalise/mappings.h"

struct finding {
	struct mapping mapping; /* its object is filled in by survey_apply() */
	struct object object;	/* the survey owns its name and symbols */
};

struct survey {
	struct survey *next;
	uint32_t pid;
	uint64_t read_ns;
	bool only_names; /* of the loaded modules: applying it removes the others */
	ARRAY(struct finding) findings;
	struct kallsyms *kallsyms; /* holds the symbols' names */
};

struct survey *survey_new(uint32_t pid);
/* Frees those that follow it too. */
void survey_free(struct survey *survey);
DEFINE_CLEANUP(struct survey *, survey_free)

/* Copies the object's name. Takes its symbols, also on failure. */
int survey_add(struct survey *survey, const struct finding *finding);

/* Enters the findings, as true since @since_ns, and fills in their objects' numbers. */
int survey_apply(struct survey *survey, struct objects *objects, struct mappings *mappings,
		 uint64_t since_ns);

/*
 * The kernel, its modules and its generated code. @kernel is its own mapping: filled in by the first
 * survey that succeeds, and then taken as known. Returns -EPERM while kallsyms is hidden.
 */
int survey_kernel(struct mapping *kernel, struct survey **survey);

/* The names and build IDs of the loaded modules, which can be had while addresses are hidden. */
int survey_module_names(struct survey **survey);

/* Returns how many there are. The caller frees @pids. */
ssize_t list_processes(uint32_t **pids);

/* A list with one survey for @pid or, for 0, for each process. */
int survey_processes(uint32_t pid, struct survey **surveys);

/* Makes the object of a process's mapping what its @name says. The object points into @name. */
void finding_classify(struct finding *finding, char *name, const struct object *vdso);

/* A time by monotonic_ns(), as files' times are counted. */
uint64_t realtime_at(uint64_t time_ns);

/* A number that changes when the set of loaded modules does. */
uint64_t survey_modules_digest(void);

#endif /* BRBED_SURVEY_H */
