// SPDX-License-Identifier: GPL-2.0
/* attach OBJECT: attaches a BPF object's programs, says so, and keeps them there until a signal. */
#include <bpf/libbpf.h>
#include <error.h>
#include <errno.h>
#include <signal.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct bpf_object *object = argc == 2 ? bpf_object__open(argv[1]) : NULL;
	struct bpf_program *program = NULL;

	if (!object || bpf_object__load(object))
		error(1, errno, "cannot load the object");
	while ((program = bpf_object__next_program(object, program)))
		if (!bpf_program__attach(program))
			error(1, errno, "cannot attach %s", bpf_program__name(program));
	/* A script's background jobs start with Ctrl-C ignored. */
	signal(SIGINT, SIG_DFL);
	fputs("attached\n", stderr);
	pause();
	return 0;
}
