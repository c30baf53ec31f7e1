// SPDX-License-Identifier: GPL-2.0
/* Carries snapshots to a thread that tallies them. */
#include <pthread.h>
#include <semaphore.h>

#include "aggregate/conveyor.h"

#define NR_CRATES  4
#define CRATE_SIZE (256 * 1024)
#define HEAD_SIZE  offsetof(struct snapshot, frames)

struct parcel {
	struct tally *tally;
	struct group group;
	char head[HEAD_SIZE];
	struct branch branches[];
};

struct crate {
	size_t used; /* 0 ends the thread */
	char parcels[CRATE_SIZE];
};

struct conveyor {
	pthread_t thread;
	sem_t nr_full;
	sem_t nr_empty;
	size_t nr_sent;
	struct crate crates[NR_CRATES];
};

static size_t parcel_size(const struct snapshot *snapshot)
{
	return sizeof(struct parcel) + snapshot->nr_branches * sizeof(struct branch);
}

static void take_one(sem_t *semaphore)
{
	TEMP_FAILURE_RETRY(sem_wait(semaphore));
}

static void count_crate(const struct crate *crate)
{
	struct snapshot snapshot;

	for (size_t at = 0, used = crate->used; at < used; at += parcel_size(&snapshot)) {
		const struct parcel *parcel = (const void *)(crate->parcels + at);

		memcpy(&snapshot, parcel->head, HEAD_SIZE);
		snapshot.nr_frames = 0;
		memcpy(snapshot.branches, parcel->branches,
		       snapshot.nr_branches * sizeof(struct branch));
		tally_add(parcel->tally, &snapshot, &parcel->group);
	}
}

static void *run(void *context)
{
	struct conveyor *conveyor = context;

	pthread_setname_np(pthread_self(), "brbed-count");
	for (size_t i = 0;; i++) {
		const struct crate *crate = &conveyor->crates[i % NR_CRATES];

		take_one(&conveyor->nr_full);
		if (!crate->used)
			return NULL;
		count_crate(crate);
		sem_post(&conveyor->nr_empty);
	}
}

static struct crate *open_crate(struct conveyor *conveyor)
{
	return &conveyor->crates[conveyor->nr_sent % NR_CRATES];
}

static void send_crate(struct conveyor *conveyor)
{
	conveyor->nr_sent++;
	sem_post(&conveyor->nr_full);
	take_one(&conveyor->nr_empty);
	open_crate(conveyor)->used = 0;
}

void conveyor_add(struct conveyor *conveyor, struct tally *tally, const struct snapshot *snapshot,
		  const struct group *group)
{
	struct parcel *parcel;
	struct crate *crate;

	if (open_crate(conveyor)->used + parcel_size(snapshot) > CRATE_SIZE)
		send_crate(conveyor);
	crate = open_crate(conveyor);
	parcel = (void *)(crate->parcels + crate->used);
	parcel->tally = tally;
	parcel->group = *group;
	memcpy(parcel->head, snapshot, HEAD_SIZE);
	memcpy(parcel->branches, snapshot->branches, snapshot->nr_branches * sizeof(struct branch));
	crate->used += parcel_size(snapshot);
}

int conveyor_new(struct conveyor **result, struct error *error)
{
	struct conveyor *conveyor __cleanup(free) = calloc(1, sizeof(*conveyor));
	int err;

	if (!conveyor)
		return error_no_memory(error);
	sem_init(&conveyor->nr_full, false, 0);
	sem_init(&conveyor->nr_empty, false, NR_CRATES - 1);
	err = pthread_create(&conveyor->thread, NULL, run, conveyor);
	if (err)
		return error_set(error, -err, "cannot start a thread: %s", strerror(err));
	*result = take_ptr(conveyor);
	return 0;
}

void conveyor_free(struct conveyor *conveyor)
{
	if (!conveyor)
		return;
	if (open_crate(conveyor)->used)
		send_crate(conveyor);
	sem_post(&conveyor->nr_full);
	pthread_join(conveyor->thread, NULL);
	free(conveyor);
}
