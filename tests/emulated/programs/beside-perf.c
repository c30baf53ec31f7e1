// SPDX-License-Identifier: GPL-2.0
/*
 * beside-perf
 *
 * Takes snapshots in a child that `perf record -j` samples, and checks both their histories.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "actions.h"
#include "samples.h"
#include "support.h"
#include "verdict.h"

#define TRIGGERS 5000
#define RECORD                                                                             \
	"perf record -q -o /tmp/beside.data -e branches -c 10007 -j any,u,k,save_type -- " \
	"./beside-perf child"
#define SCRIPT "perf script -i /tmp/beside.data -F brstack"

int main(int argc, char **argv)
{
	static const char *const probe = "raw_tp:sys_enter";
	struct verdict verdict;
	struct probes *probes;
	FILE *script;

	if (argc == 2 && !strcmp(argv[1], "child")) {
		for (int i = 0; i < TRIGGERS; i++)
			marked_trigger(i % MARKS);
		return 0;
	}

	verdict_init(&verdict, MAX_RECORDS, false);
	probes = probes_new(0, verdict_on_snapshot, &verdict);
	probes_attach(probes, probe);
	if (system(RECORD))
		errx(1, "`%s` failed", RECORD);
	probes_drain(probes);

	/* The samples run through our BPF program, so it stays loaded until they are checked. */
	script = popen(SCRIPT, "r");
	if (!script)
		err(1, SCRIPT);
	samples_parse(script, verdict_on_sample, &verdict);
	if (pclose(script))
		errx(1, "`%s` failed", SCRIPT);
	puts("{");
	verdict_print(&verdict, &probe, 1);
	puts("}");
	return 0;
}
