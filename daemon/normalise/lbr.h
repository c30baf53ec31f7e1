/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the fresh records in a snapshot from Intel's or AMD's helper. */
#ifndef BRBED_LBR_H
#define BRBED_LBR_H

#include "snapshot.h"

struct lbr_history;

struct lbr_history *lbr_history_new(void);
void lbr_history_free(struct lbr_history *history);

/* Returns a bit for each. With @contiguous the recorder kept every taken branch. */
uint64_t lbr_fresh_records(struct lbr_history *history, const struct raw_snapshot *raw,
			   bool contiguous);

#endif /* BRBED_LBR_H */
