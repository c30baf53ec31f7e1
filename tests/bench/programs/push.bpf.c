// SPDX-License-Identifier: GPL-2.0
/* Puts recorded snapshots into brbed's ring, by the same code as its own programs do. */
#include "ring.h"
#include "stock.h"

char LICENSE[] SEC("license") = "GPL";

struct stock stock;
__u64 nr_offered;
__u64 nr_lost;

SEC("raw_tp")
int push(void *ctx __attribute__((unused)))
{
	for (int i = 0; i < RECORDS_PER_PUSH; i++) {
		struct full_record *record =
			&stock.records[nr_offered++ % stock.count % STOCK_MAX_RECORDS];
		__u64 used = ring_used();

		record->header.time_ns = bpf_ktime_get_ns();
		if (ring_is_full(used) || ring_output(record, sizeof(*record), used))
			nr_lost++;
	}
	return 0;
}
