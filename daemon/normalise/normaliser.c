// SPDX-License-Identifier: GPL-2.0
/* One decoding path for BRBE, LBR and recordings: validate, locate, trim and filter. */
#include "normalise/interrupts.h"
#include "normalise/lbr.h"
#include "normalise/perf_abi.h"
#include "normalise/trim.h"

/* Longer than this, the "straight run" between two records is a gap in the history. */
#define MAX_RUN_SIZE (1 << 20)

struct normaliser {
	struct mappings *mappings;
	struct machinery *machinery;
	struct lbr_history *lbr_history;
};

/* Neighbouring addresses nearly always share a mapping, so the last one found is tried first. */
struct locator {
	struct mappings *mappings;
	uint32_t pid;
	uint64_t time_ns;
	const struct mapping *last;
};

struct normaliser *normaliser_new(const struct objects *objects, struct mappings *mappings)
{
	struct normaliser *normaliser = calloc(1, sizeof(*normaliser));

	if (!normaliser)
		return NULL;
	normaliser->mappings = mappings;
	normaliser->machinery = machinery_new(objects);
	normaliser->lbr_history = lbr_history_new();
	if (normaliser->machinery && normaliser->lbr_history)
		return normaliser;
	normaliser_free(normaliser);
	return NULL;
}

void normaliser_free(struct normaliser *normaliser)
{
	if (!normaliser)
		return;
	machinery_free(normaliser->machinery);
	lbr_history_free(normaliser->lbr_history);
	free(normaliser);
}

static inline place_t locate(struct locator *locator, uint64_t address)
{
	const struct mapping *mapping = locator->last;

	if (!mapping || address < mapping->start || address >= mapping->end)
		mapping = mappings_find(locator->mappings, locator->pid, locator->time_ns, address);
	if (!mapping)
		return place_make(OBJECT_ID_UNMAPPED, address < NULL_REGION_SIZE ? address : 0);
	locator->last = mapping;
	return place_make(mapping->object, address - mapping->start + mapping->offset);
}

/*
 * A recorder hides an end, by writing 0, only where a branch changes privilege. On any other
 * branch a target of 0 is real: a jump through a null pointer.
 */
static bool null_target_is_real(enum branch_type type)
{
	return type != BRANCH_UNKNOWN && type != BRANCH_ERET && !branch_is_exception(type);
}

static void decode_record(struct locator *locator, const struct branch_record *record,
			  struct branch *branch)
{
	enum branch_type type = record_type(record);
	bool has_target = record->to || null_target_is_real(type);

	branch->to = has_target ? locate(locator, record->to) : PLACE_HIDDEN;
	branch->from = record->from ? locate(locator, record->from) : PLACE_HIDDEN;
	branch->type = type;
	branch->cycles = record->cycles;
	branch->mispredicted = record->mispred;
	branch->follows_older = false;
	branch->is_aside = false;
}

static bool runs_straight(place_t first, place_t last)
{
	return place_is_mapped(first) && place_object(first) == place_object(last) &&
	       last - first < MAX_RUN_SIZE;
}

static void decode_records(struct locator *locator, const struct normalise_rules *rules,
			   const struct raw_snapshot *raw, uint64_t stale,
			   struct snapshot *snapshot)
{
	const struct branch_record *records = raw->records;
	bool contiguous = filter_is_contiguous(rules->recorded);
	struct branch *branch = snapshot->branches;

	for (uint32_t i = 0; i < MIN(raw->nr_records, SNAPSHOT_MAX_BRANCHES); i++, stale >>= 1) {
		if ((stale & 1) || (!records[i].from && !records[i].to))
			continue;
		/* A recording is reported as perf reports it, with AMD's speculation left in. */
		if (records[i].spec == SPEC_WRONG_PATH && rules->source != SOURCE_RECORDING)
			continue;
		decode_record(locator, &records[i], branch);
		branch->record = i;
		if (rules->arm64 && is_arm64_trap(&records[i]))
			branch->type = BRANCH_TRAP;
		if (branch > snapshot->branches && contiguous &&
		    records[i].spec != SPEC_WRONG_PATH &&
		    records[branch[-1].record].spec != SPEC_WRONG_PATH)
			branch[-1].follows_older = runs_straight(branch->to, branch[-1].from);
		branch++;
	}
	snapshot->nr_branches = branch - snapshot->branches;
}

static bool privilege_is_wanted(uint32_t wanted, uint64_t address)
{
	return wanted &
	       (address_is_kernel(address) ? PERF_SAMPLE_BRANCH_KERNEL : PERF_SAMPLE_BRANCH_USER);
}

/* The recorder holds the union of every trigger's and every perf user's filter. */
static void filter_branches(uint32_t wanted, const struct branch_record *records,
			    struct snapshot *snapshot)
{
	uint32_t types = filter_types(wanted), kept = 0;

	for (uint32_t i = 0; i < snapshot->nr_branches; i++) {
		struct branch branch = snapshot->branches[i];

		if (!privilege_is_wanted(wanted, records[branch.record].from)) {
			branch.from = PLACE_HIDDEN;
			branch.follows_older = false;
		}
		if (!privilege_is_wanted(wanted, records[branch.record].to))
			branch.to = PLACE_HIDDEN;

		if ((branch.from || branch.to) && (types >> branch.type & 1))
			snapshot->branches[kept++] = branch;
		else if (kept)
			snapshot->branches[kept - 1].follows_older = false;
	}
	snapshot->nr_branches = kept;
}

static void locate_frames(struct locator *locator, uint32_t wanted, const struct raw_snapshot *raw,
			  struct snapshot *snapshot)
{
	uint32_t count = raw->nr_kernel_frames + raw->nr_user_frames;

	snapshot->nr_frames = 0;
	for (uint32_t i = 0; i < MIN(count, ARRAY_SIZE(snapshot->frames)); i++)
		if (!wanted || privilege_is_wanted(wanted, raw->frames[i]))
			snapshot->frames[snapshot->nr_frames++] = locate(locator, raw->frames[i]);
}

/* Whether a call stack's innermost frame is the function that holds the hook. */
static bool starts_in_holder(const struct normalise_rules *rules)
{
	if (rules->kind == TRIGGER_UPROBE)
		return true;
	return (rules->wanted & PERF_SAMPLE_BRANCH_KERNEL) &&
	       (rules->kind == TRIGGER_TRACEPOINT || rules->kind == TRIGGER_FENTRY ||
		rules->kind == TRIGGER_FEXIT || rules->kind == TRIGGER_KPROBE);
}

bool normalise(struct normaliser *normaliser, const struct normalise_rules *rules,
	       const struct raw_snapshot *raw, struct snapshot *snapshot)
{
	struct locator locator = { normaliser->mappings, raw->pid, raw->time_ns, NULL };
	bool live = rules->kind != TRIGGER_RECORDING;
	uint64_t stale = 0;
	bool has_data;

	/* A sample's stack has its true length; only the helper's is padded. */
	if (rules->source == SOURCE_LBR && rules->kind != TRIGGER_SAMPLE)
		stale = ~lbr_fresh_records(normaliser->lbr_history, raw,
					   filter_is_contiguous(rules->recorded));
	snapshot->hook = PLACE_HIDDEN;
	snapshot->nr_probe_branches = 0;
	snapshot->interrupted = false;
	decode_records(&locator, rules, raw, stale, snapshot);
	locate_frames(&locator, rules->wanted, raw, snapshot);
	has_data = rules->source == SOURCE_CALLSTACK ? snapshot->nr_frames : snapshot->nr_branches;

	if (live) {
		trim_branches(normaliser->machinery, rules, raw, snapshot);
		trim_frames(normaliser->machinery, snapshot);
	}
	if (rules->source == SOURCE_CALLSTACK && snapshot->nr_frames && starts_in_holder(rules))
		snapshot->hook = snapshot->frames[0];
	if (rules->wanted)
		filter_branches(rules->wanted, raw->records, snapshot);
	set_interrupts_aside(raw->records, snapshot);
	return has_data;
}

void normalise_pointer(struct normaliser *normaliser, uint64_t time_ns, struct group *group)
{
	struct locator locator = { normaliser->mappings, PID_KERNEL, time_ns, NULL };
	uint64_t address = group->word[0];

	if (!address || address >= (uint64_t)-MAX_ERRNO)
		return;
	group->word[0] = machinery_function(normaliser->machinery, locate(&locator, address));
	group->word[1] = GROUP_IS_PLACE;
}
