/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rig is the half of capture that takes privilege: maps, programs, their hooks and the CPUs'
 * recorders. It never sees a snapshot, and tells the other half, capture.h, only plain data. So
 * the two can be in one process, as for `trace`, or in two. For one thread at a time.
 */
#ifndef BRBED_RIG_H
#define BRBED_RIG_H

#include "capture/group_words.h"
#include "capture/host.h"
#include "config/config.h"
#include "state.h"
#include "status.h"
#include "symbolise/kallsyms.h"

/* So that a reload always finds a gate for the new beside the old. */
#define CAPTURE_MAX_HOOKS (MAX_GATES / 2)

#define RIG_MAX_TROUBLE 256
#define FILE_WAS_REWRITTEN \
	"its file has been rewritten, so its probes were taken out; a reload attaches it to the new contents"

struct rig;

/* With @follow, only the process that calls rig_enlist() and its descendants are captured. */
int rig_new(const struct server_config *server, const struct symboliser_options *symbols,
	    bool follow, struct rig **rig, struct error *error);
/* Detaches everything. */
void rig_free(struct rig *rig);
DEFINE_CLEANUP(struct rig *, rig_free)

enum rig_map {
	RIG_RING,
	RIG_SHARED_STATE,
	NR_RIG_MAPS
};

/* A new descriptor. */
int rig_open_map(const struct rig *rig, enum rig_map map, struct error *error);

enum tolerance {
	TOLERATE_NONE,
	TOLERATE_KNOWN, /* a trigger that had already failed may fail again */
	TOLERATE_SOME,	/* any may fail, so long as one is attached */
};

struct rig_plan {
	uint32_t recorder_filter;
	struct cpu_mask recording; /* for the snapshot hook */
	uint32_t nr_hooks;
	enum snapshot_hook hook;
	uint32_t records;  /* in each CPU's recorder; 0 if unknown */
	char reason[1024]; /* for the choice of source */
};

/* Attaches what @config needs, without effect yet. rig_commit() or rig_abandon() must follow. */
int rig_prepare(struct rig *rig, const struct config *config, enum tolerance tolerance,
		struct rig_plan *plan, struct error *error);
/* Hands the hooks over to the prepared programs. An unchanged trigger misses no hit. */
void rig_commit(struct rig *rig);
/* Does nothing unless a change is prepared. */
void rig_abandon(struct rig *rig);

/* What became of one trigger. */
struct trigger_facts {
	uint32_t slot; /* one that is in use only if the trigger is running already, unchanged */
	enum source source;
	struct error failure;		   /* why it is not attached, or empty */
	char why_missed[TRIGGER_MAX_TEXT]; /* a cause of its own, or empty */
	struct group_words words;
};

/* For trigger number @index of the prepared configuration. Returns their size, or -ERANGE. */
ssize_t rig_describe(const struct rig *rig, size_t index, const struct trigger_facts **facts);

struct rig_counts {
	uint32_t cpus_online;
	struct cpu_mask recording;
	char trouble[RIG_MAX_TROUBLE]; /* why an online CPU is not recording, or empty */
	/* In the configuration's order, since each was attached. Hits that reach the ring are not here. */
	uint64_t hits[CONFIG_MAX_TRIGGERS][NR_OUTCOMES];
	/* For a trigger whose hooks have all gone with their modules, one of those; else empty. */
	char awaited[CONFIG_MAX_TRIGGERS][MODULE_MAX_NAME];
	bool is_rewritten[CONFIG_MAX_TRIGGERS]; /* a uprobe's file, so it has been detached */
};

/* Call it a few times a second: it also revives the events of CPUs and modules that are back. */
void rig_count(struct rig *rig, struct rig_counts *counts);

/* One line, such as "2 of 3 triggers attached, source brbe". */
void rig_summarise(const struct rig *rig, char *text, size_t size);

/* With @follow: starts to follow, once the triggers are attached. */
int rig_follow(struct rig *rig, struct error *error);
/*
 * The kernel takes a process's uprobes away when it runs a set-user-ID program. This puts them
 * into every process if that has happened, or will since @program is such a one; it may be NULL.
 * Returns whether to call it again, every few milliseconds.
 */
bool rig_keep_probes(struct rig *rig, const char *program);
/* For a child, between fork() and exec(). */
int rig_enlist(struct rig *rig);
/* Afterwards no program counts or captures a hit. */
void rig_stop(struct rig *rig);

/* Whether some trigger records user code, which only the processes' mappings can name. */
bool config_needs_processes(const struct config *config);
/* A few events on each of 256 CPUs is already past the usual 1,024. */
void raise_file_limit(void);

#endif /* BRBED_RIG_H */
