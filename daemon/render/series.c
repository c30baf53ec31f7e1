// SPDX-License-Identifier: GPL-2.0
/* The series of brbed_path_hits_total. */
#define XXH_INLINE_ALL

#include <inttypes.h>
#include <xxhash.h>

#include "base/table.h"
#include "base/text.h"
#include "render/prometheus.h"

#define CANDIDATES_MEMORY (256 * 1024)

/* The final label text is the key, so two rows that read alike cannot break a scrape. */
struct series_sample {
	char *labels;
	uint64_t count;
	uint64_t changed_ns;
	bool is_other;
	bool is_public;
};

struct series {
	struct series_sample *samples; /* sorted by labels */
	size_t nr_samples;
	size_t nr_paths; /* the samples that count against the cap */
	size_t cap;
	uint64_t overflowed;
	struct table candidates; /* the hits of paths that have no series, by their labels' hash */
};

struct series *series_new(size_t max_series)
{
	struct series *series __cleanup(series_free) = calloc(1, sizeof(*series));

	if (!series || table_init(&series->candidates, sizeof(struct row) + sizeof(uint64_t),
				  sizeof(uint64_t), CANDIDATES_MEMORY))
		return NULL;
	series->cap = max_series;
	return take_ptr(series);
}

void series_free(struct series *series)
{
	if (!series)
		return;
	for (size_t i = 0; i < series->nr_samples; i++)
		free(series->samples[i].labels);
	free(series->samples);
	table_destroy(&series->candidates);
	free(series);
}

void series_set_cap(struct series *series, size_t max_series)
{
	series->cap = max_series;
}

void print_label(FILE *out, const char *key, const char *value)
{
	fprintf(out, "%s=\"", key);
	/* Values have been through text_printable(), so they hold no newline. */
	for (; *value; value++) {
		if (*value == '"' || *value == '\\')
			fputc('\\', out);
		fputc(*value, out);
	}
	fputc('"', out);
}

/* Without @id, only the start that all the labels of @trigger share. */
static char *make_labels(const char *trigger, const char *group, const char *id, const char *site)
{
	char *labels = NULL;
	size_t size;
	FILE *out = open_memstream(&labels, &size);

	if (!out)
		return NULL;
	print_label(out, "trigger", trigger);
	if (id) {
		print_label(out, ",group", group ?: "");
		print_label(out, ",path", id);
		print_label(out, ",site", site);
	}
	return memstream_close(out, &labels) ? NULL : labels;
}

/* The index of the first sample that does not sort before @labels. */
static size_t lower_bound(const struct series *series, const char *labels)
{
	size_t low = 0, high = series->nr_samples;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcmp(series->samples[middle].labels, labels) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int insert_sample(struct series *series, size_t at, const struct series_sample *sample)
{
	struct series_sample *samples =
		reallocarray(series->samples, series->nr_samples + 1, sizeof(*samples));

	if (!samples)
		return -ENOMEM;
	memmove(&samples[at + 1], &samples[at], (series->nr_samples++ - at) * sizeof(*samples));
	samples[at] = *sample;
	series->samples = samples;
	series->nr_paths += !sample->is_other;
	return 0;
}

static size_t reserve_of(const struct series *series)
{
	return series->cap / 4;
}

static size_t room_left(const struct series *series)
{
	return series->cap - MIN(series->cap, series->nr_paths);
}

/*
 * The reserve gets dearer as it runs out. So a flood of paths leaves some of it free, and a path
 * that is more frequent than they were gets in without any live series having to end.
 */
static bool earns_series(struct series *series, const struct series_sample *sample)
{
	size_t reserve = reserve_of(series), left = room_left(series);
	const struct row *candidate;
	uint64_t key;

	if (left > reserve || !left)
		return left;
	key = XXH3_64bits(sample->labels, strlen(sample->labels));
	candidate = table_count(&series->candidates, &key, sample->count);
	return candidate->count >= SERIES_FREQUENT_HITS * reserve * reserve / (left * left);
}

/* Takes over @sample's labels. Returns -ENOSPC if it is new and there is no room for it. */
static int add_sample(struct series *series, struct series_sample sample)
{
	size_t at;
	int err = 0;

	if (!sample.labels)
		return -ENOMEM;
	at = lower_bound(series, sample.labels);
	if (at < series->nr_samples && !strcmp(series->samples[at].labels, sample.labels)) {
		series->samples[at].count += sample.count;
		series->samples[at].is_public &= sample.is_public;
		series->samples[at].changed_ns = sample.changed_ns;
	} else if (!sample.is_other && !earns_series(series, &sample)) {
		err = -ENOSPC;
	} else {
		err = insert_sample(series, at, &sample);
		if (!err)
			return 0;
	}
	free(sample.labels);
	return err;
}

static void remove_samples(struct series *series, const char *prefix, uint64_t idle_since_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < series->nr_samples; i++) {
		struct series_sample *sample = &series->samples[i];

		if (prefix ? text_starts_with(sample->labels, prefix) :
			     !sample->is_other && sample->changed_ns <= idle_since_ns) {
			series->nr_paths -= !sample->is_other;
			free(sample->labels);
		} else {
			series->samples[kept++] = *sample;
		}
	}
	series->nr_samples = kept;
}

static int add_trigger(struct series *series, const struct report_trigger *trigger, uint64_t now_ns)
{
	const char *name = trigger->trigger.name;
	bool is_public = trigger->privacy == PRIVACY_PUBLIC;
	uint64_t other = trigger->totals.snapshots;

	for (size_t i = 0; i < trigger->nr_paths; i++) {
		const struct report_path *path = &trigger->paths[i];
		struct series_sample sample = { .count = path->count,
						.changed_ns = now_ns,
						.is_public = is_public };
		char id[17];

		snprintf(id, sizeof(id), "%016" PRIx64, path->id);
		sample.labels = make_labels(name, path->group, id, path->site);
		if (!add_sample(series, sample))
			other -= path->count;
	}
	series->overflowed += other;
	return add_sample(series, (struct series_sample){ make_labels(name, NULL, "other", "other"),
							  other, now_ns, true, is_public });
}

int series_add(struct series *series, const struct report *window, uint64_t now_ns)
{
	int err = 0;

	if (room_left(series) <= reserve_of(series) && now_ns >= SERIES_IDLE_NS)
		remove_samples(series, NULL, now_ns - SERIES_IDLE_NS);
	for (size_t i = 0; i < window->nr_triggers && !err; i++)
		err = add_trigger(series, &window->triggers[i], now_ns);
	return err;
}

void series_remove_trigger(struct series *series, const char *name)
{
	char *prefix __cleanup(free) = make_labels(name, NULL, NULL, NULL);

	if (prefix)
		remove_samples(series, prefix, 0);
}

static void print_samples(FILE *out, const struct series *series, bool are_public)
{
	for (size_t i = 0; i < series->nr_samples; i++)
		if (series->samples[i].is_public == are_public)
			fprintf(out, "brbed_path_hits_total{%s} %" PRIu64 "\n",
				series->samples[i].labels, series->samples[i].count);
}

void series_print(FILE *out, const struct series *series, bool only_public)
{
	print_samples(out, series, true);
	if (!only_public)
		print_samples(out, series, false);
}

struct table_usage series_usage(const struct series *series)
{
	return (struct table_usage){ "series", series->nr_paths, series->cap, series->overflowed };
}
