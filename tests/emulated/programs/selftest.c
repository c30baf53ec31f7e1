// SPDX-License-Identifier: GPL-2.0
/*
 * selftest OBJECT
 *
 * Runs the BPF program of Linux's get_branch_snapshot selftest, and prints what it counted. The
 * original watches a loop in a test module; this watches in_group_p(), a binary search.
 */
#include <err.h>
#include <fcntl.h>
#include <grp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "support.h"

#define FUNCTION       "in_group_p"
#define FUNCTION_BYTES 128 /* the selftest's own guess at a small function's size */
#define GROUPS	       65536
#define FOREIGN_FILE   "/tmp/foreign"
#define ROUNDS	       20

struct globals {
	const struct btf *btf;
	int map;
	char data[4096];
};

static void *variable(struct globals *globals, const char *name)
{
	const struct btf *btf = globals->btf;
	const struct btf_type *bss = btf__type_by_id(btf, btf__find_by_name(btf, ".bss"));

	for (int i = 0; i < btf_vlen(bss); i++) {
		const struct btf_var_secinfo *info = &btf_var_secinfos(bss)[i];

		if (!strcmp(btf__name_by_offset(btf, btf__type_by_id(btf, info->type)->name_off),
			    name))
			return globals->data + info->offset;
	}
	errx(1, "the selftest has no variable %s", name);
}

static void load(const char *path, struct globals *globals)
{
	struct bpf_object *object = bpf_object__open(path);
	struct bpf_program *program = object ? bpf_object__next_program(object, NULL) : NULL;

	if (!program || bpf_program__set_attach_target(program, 0, FUNCTION) ||
	    bpf_object__load(object) || !bpf_program__attach(program))
		err(1, "%s", path);
	globals->btf = bpf_object__btf(object);
	globals->map = bpf_object__find_map_fd_by_name(object, ".bss");
}

/* To open this file, the kernel has to look for its group among many, once. */
static void prepare_search(void)
{
	static gid_t groups[GROUPS];

	for (int i = 0; i < GROUPS; i++)
		groups[i] = i + 2;
	if (setgroups(GROUPS, groups) || close(creat(FOREIGN_FILE, 0)) ||
	    chown(FOREIGN_FILE, 1, 1) || chmod(FOREIGN_FILE, 0040))
		err(1, FOREIGN_FILE);
}

int main(int argc, char **argv)
{
	struct perf_event_attr recorder = recorder_attr(ANY_BRANCH);
	__u64 start = kernel_symbol(FUNCTION);
	static struct globals globals;
	int key = 0;

	if (argc != 2)
		errx(2, "usage: selftest OBJECT");
	prepare_search();
	load(argv[1], &globals);
	monopolise_cpu(0);
	open_event(&recorder, -1, 0);

	for (int round = 0; round < ROUNDS; round++) {
		memset(globals.data, 0, sizeof(globals.data));
		*(__u64 *)variable(&globals, "address_low") = start;
		*(__u64 *)variable(&globals, "address_high") = start + FUNCTION_BYTES;
		if (bpf_map_update_elem(globals.map, &key, globals.data, 0) ||
		    access(FOREIGN_FILE, R_OK) ||
		    bpf_map_lookup_elem(globals.map, &key, globals.data))
			err(1, "round %d", round);
		printf("%ld %llu %d\n", *(long *)variable(&globals, "total_entries"),
		       *(__u64 *)variable(&globals, "test1_hits"),
		       *(int *)variable(&globals, "wasted_entries"));
	}
	return 0;
}
