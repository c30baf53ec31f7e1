/* SPDX-License-Identifier: GPL-2.0 */
/* Cuts a recording's data into records, unpacking those that are compressed. */
#ifndef BRBED_RECORDS_H
#define BRBED_RECORDS_H

#include "recording/cursor.h"
#include "recording/input.h"

#define RECORDS_TO_THE_END UINT64_MAX

struct records;

/* Takes the next @size bytes of @input. */
struct records *records_new(struct input *input, uint64_t size);
void records_free(struct records *records);
DEFINE_CLEANUP(struct records *, records_free)

/*
 * Returns 1 and a whole record, 0 at the end, or a negative errno: -EBADMSG for damage. The record
 * lies where it was read to, and stays there until the second records_age() from now.
 */
int records_next(struct records *records, const char **record, struct error *error);
void records_age(struct records *records);

/* The memory that has filled with records since records_age(). */
size_t records_young_size(const struct records *records);

#endif /* BRBED_RECORDS_H */
