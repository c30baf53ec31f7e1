// SPDX-License-Identifier: GPL-2.0
/*
 * The x86 helpers copy out the whole of a per-CPU array, however little of it the last read
 * filled. Past the fresh records lie zeros, entries that the kernel's filter struck out or
 * shifted down, or whatever an earlier read left there. Nothing marks the boundary, so it is
 * inferred, and a doubtful record is dropped: a shorter history is still a true one.
 */
#include "normalise/steps.h"
#include "perf/branches.h"

#define LBR_MAX_RECORDS 32
#define LBR_MAX_CPUS	8192

/* No compiler emits this much code without a taken branch. */
#define MAX_STRAIGHT_RUN (16 * 1024)

struct last_snapshot {
	uint32_t nr_fresh;
	struct branch_record records[LBR_MAX_RECORDS];
};

/* Only the pages of CPUs that exist are ever touched. */
struct lbr_state {
	struct last_snapshot cpus[LBR_MAX_CPUS];
};

struct lbr_state *lbr_state_new(void)
{
	return calloc(1, sizeof(struct lbr_state));
}

void lbr_state_free(struct lbr_state *state)
{
	free(state);
}

static uint32_t count_until_filler(const struct raw_snapshot *raw)
{
	uint32_t count = 0;

	while (count < MIN(raw->nr_records, LBR_MAX_RECORDS) && raw->records[count].from)
		count++;
	return count;
}

static bool can_follow(const struct branch_record *newer, const struct branch_record *older)
{
	/* Recording one privilege leaves a gap for each visit to the other. */
	if (address_is_kernel(newer->from) != address_is_kernel(newer->to) ||
	    address_is_kernel(older->from) != address_is_kernel(older->to))
		return true;
	return newer->from - older->to <= MAX_STRAIGHT_RUN;
}

/* A record that repeats where no loop could is left out, but ends nothing: Skylake does that. */
static uint64_t keep_until_gap(const struct branch_record *records, uint32_t count)
{
	const struct branch_record *newer = NULL;
	uint64_t kept = 0;

	for (uint32_t i = 0; i < count; i++) {
		const struct branch_record *record = &records[i];

		if (record->spec == SPEC_WRONG_PATH)
			continue;
		if (!newer || can_follow(newer, record)) {
			kept |= 1ULL << i;
			newer = record;
		} else if (newer->from != record->from || newer->to != record->to) {
			break;
		}
	}
	return kept;
}

static bool same_record(const struct branch_record *a, const struct branch_record *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/* Filtered records have gaps by design, so there a stale tail shows only by not having changed. */
static uint32_t count_until_unchanged(struct last_snapshot *last,
				      const struct branch_record *records, uint32_t count)
{
	uint32_t fresh = count;

	while (fresh && same_record(&records[fresh - 1], &last->records[fresh - 1]))
		fresh--;
	/* The same path twice over, or the same snapshot for the hook's next trigger. */
	if (!fresh)
		fresh = MIN(last->nr_fresh, count);

	memcpy(last->records, records, count * sizeof(*records));
	last->nr_fresh = fresh;
	return fresh;
}

uint64_t lbr_fresh_records(struct lbr_state *state, const struct raw_snapshot *raw, bool contiguous)
{
	uint32_t count = count_until_filler(raw);

	if (contiguous)
		return keep_until_gap(raw->records, count);
	count = count_until_unchanged(&state->cpus[raw->cpu % LBR_MAX_CPUS], raw->records, count);
	return (1ULL << count) - 1;
}
