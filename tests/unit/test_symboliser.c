// SPDX-License-Identifier: GPL-2.0
/* What the parser cannot do, what the daemon does not believe of it, and the cache of names. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "parser/parser.h"
#include "symbolise/internal.h"
#include "unit.h"

#define HEADER offsetof(struct parser_reply, text)

static bool is_refused(long result)
{
	return result < 0 && errno == EPERM;
}

/* Returns the number of the first thing that was allowed. */
static int try_forbidden_calls(void)
{
	pid_t parent = getppid();

	if (sandbox_enter())
		return 1;
	if (!is_refused(open("/dev/null", O_RDONLY)))
		return 2;
	if (!is_refused(socket(AF_UNIX, SOCK_DGRAM, 0)))
		return 3;
	if (!is_refused(kill(parent, 0)))
		return 4;
	if (!is_refused(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)))
		return 5;
	if (!is_refused(execl("/bin/false", "false", NULL)))
		return 6;
	if (!is_refused((long)mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)))
		return 7;
	return is_refused(write(SANDBOX_SOCKET + 1, "", 1)) ? 0 : 8;
}

TEST(it_opens_nothing_and_reaches_nobody)
{
	pid_t child = fork();
	int status;

	if (!child)
		syscall(SYS_exit_group, try_forbidden_calls());
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	assert_int_equal(WEXITSTATUS(status), 0);
}

TEST(replies_that_lie_about_sizes_are_refused)
{
	static struct parser_reply reply;

	assert_int_equal(reply_check(&reply, HEADER, REQUEST_OPEN), 0);
	assert_int_equal(reply_check(&reply, HEADER - 1, REQUEST_OPEN), -EPROTO);
	assert_int_equal(reply_check(&reply, HEADER + 1, REQUEST_OPEN), -EPROTO);
	reply = (struct parser_reply){ .text_size = sizeof(reply.text) };
	assert_int_equal(reply_check(&reply, sizeof(reply), REQUEST_OPEN), -EPROTO);
	reply = (struct parser_reply){ .err = 1 };
	assert_int_equal(reply_check(&reply, HEADER, REQUEST_OPEN), -EPROTO);
	reply = (struct parser_reply){ .facts.build_id.size = BUILD_ID_MAX_SIZE + 1 };
	assert_int_equal(reply_check(&reply, HEADER, REQUEST_OPEN), -EPROTO);
	reply = (struct parser_reply){ .location.nr_frames = PARSER_MAX_FRAMES + 1 };
	assert_int_equal(reply_check(&reply, HEADER, REQUEST_LOCATE), -EPROTO);
}

TEST(texts_end_where_the_reply_does)
{
	static struct parser_reply reply = { .text_size = 6, .text = "one\0two and a secret" };
	const char *text = NULL;

	assert_int_equal(reply_check(&reply, HEADER + 6, REQUEST_LOCATE), 0);
	assert_string_equal(text = reply_next_text(&reply, text), "one");
	assert_string_equal(text = reply_next_text(&reply, text), "tw");
	assert_string_equal(text = reply_next_text(&reply, text), "");
	assert_string_equal(reply_next_text(&reply, text), "");
}

TEST(the_parser_reads_this_programs_build_id)
{
	struct parser *parser __cleanup(parser_free) = parser_new(0);
	int fd __cleanup(close) = open("/proc/self/exe", O_RDONLY);
	char start[4096], note[sizeof("GNU") + 20] = "GNU";
	struct object object = {};

	parser_identify(parser, fd, &object);
	assert_int_equal(object.build_id_size, 20);
	memcpy(note + sizeof("GNU"), object.build_id, 20);
	assert_int_equal(pread(fd, start, sizeof(start), 0), sizeof(start));
	assert_non_null(memmem(start, sizeof(start), note, sizeof(note)));
}

TEST(held_names_outlive_a_full_cache)
{
	struct object generated = { .kind = OBJECT_ANONYMOUS, .name = "[anon]" };
	struct table_usage usage[SYMBOLISER_NR_TABLES];
	struct objects *objects = objects_new();
	int id = objects_add(objects, &generated);
	const struct place_name *first;
	struct symboliser *symboliser;
	struct names *held;
	struct error error;

	assert_int_equal(
		symboliser_new(objects, &(struct symboliser_options){}, &symboliser, &error), 0);
	held = names_hold(symboliser);
	first = symboliser_name(symboliser, place_make(id, 7), false);
	assert_ptr_equal(symboliser_name(symboliser, place_make(id, 7), false), first);
	for (size_t i = 0; i < NAMES_MAX_BYTES / sizeof(*first); i++)
		assert_int_equal(symboliser_name(symboliser, place_make(id, i), false)->offset, i);

	names_release(names_hold(symboliser));
	symboliser_usage(symboliser, usage);
	assert_int_equal(usage[0].used, 0);
	assert_int_equal(usage[0].overflow, 1);
	symboliser_free(symboliser);
	assert_string_equal(first->object, "[anon]");
	names_release(held);
	objects_free(objects);
}

TEST(a_number_that_is_used_again_brings_no_old_name)
{
	struct object_marks *none __cleanup(free) = calloc(1, sizeof(*none));
	struct symboliser *symboliser;
	struct objects *objects = objects_new();
	struct error error;

	assert_int_equal(
		symboliser_new(objects, &(struct symboliser_options){}, &symboliser, &error), 0);
	for (size_t i = 0; i < 2; i++) {
		const char *name = i ? "bpf_trampoline_2" : "bpf_trampoline_1";
		struct object object;
		struct symbol symbol;

		object_describe_bpf(&object, &symbol, name, 64);
		assert_int_equal(objects_add(objects, &object), OBJECT_ID_UNMAPPED + 1);
		assert_string_equal(
			symboliser_name(symboliser, place_make(OBJECT_ID_UNMAPPED + 1, 8), false)
				->symbol,
			name);
		objects_sweep(objects, none);
	}
	symboliser_free(symboliser);
	objects_free(objects);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_opens_nothing_and_reaches_nobody),
		cmocka_unit_test(replies_that_lie_about_sizes_are_refused),
		cmocka_unit_test(texts_end_where_the_reply_does),
		cmocka_unit_test(the_parser_reads_this_programs_build_id),
		cmocka_unit_test(a_number_that_is_used_again_brings_no_old_name),
		cmocka_unit_test(held_names_outlive_a_full_cache),
	};

	return cmocka_run_group_tests_name("symboliser", tests, NULL, NULL);
}
