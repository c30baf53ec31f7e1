// SPDX-License-Identifier: GPL-2.0
/* Carries snapshots to a thread that tallies them. */
#include <pthread.h>
#include <semaphore.h>

#include "pipeline/pipeline.h"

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

struct counter {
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
	struct counter *counter = context;

	pthread_setname_np(pthread_self(), "brbed-count");
	for (size_t i = 0;; i++) {
		const struct crate *crate = &counter->crates[i % NR_CRATES];

		take_one(&counter->nr_full);
		if (!crate->used)
			return NULL;
		count_crate(crate);
		sem_post(&counter->nr_empty);
	}
}

static struct crate *open_crate(struct counter *counter)
{
	return &counter->crates[counter->nr_sent % NR_CRATES];
}

static void send_crate(struct counter *counter)
{
	counter->nr_sent++;
	sem_post(&counter->nr_full);
	take_one(&counter->nr_empty);
	open_crate(counter)->used = 0;
}

void counter_add(struct counter *counter, struct tally *tally, const struct snapshot *snapshot,
		 const struct group *group)
{
	struct parcel *parcel;
	struct crate *crate;

	if (open_crate(counter)->used + parcel_size(snapshot) > CRATE_SIZE)
		send_crate(counter);
	crate = open_crate(counter);
	parcel = (void *)(crate->parcels + crate->used);
	parcel->tally = tally;
	parcel->group = *group;
	memcpy(parcel->head, snapshot, HEAD_SIZE);
	memcpy(parcel->branches, snapshot->branches, snapshot->nr_branches * sizeof(struct branch));
	crate->used += parcel_size(snapshot);
}

int counter_new(struct counter **result, struct error *error)
{
	struct counter *counter __cleanup(free) = calloc(1, sizeof(*counter));
	int err;

	if (!counter)
		return error_no_memory(error);
	sem_init(&counter->nr_full, false, 0);
	sem_init(&counter->nr_empty, false, NR_CRATES - 1);
	err = pthread_create(&counter->thread, NULL, run, counter);
	if (err)
		return error_set(error, -err, "cannot start a thread: %s", strerror(err));
	*result = take_ptr(counter);
	return 0;
}

void counter_free(struct counter *counter)
{
	if (!counter)
		return;
	if (open_crate(counter)->used)
		send_crate(counter);
	sem_post(&counter->nr_full);
	pthread_join(counter->thread, NULL);
	free(counter);
}
