// SPDX-License-Identifier: GPL-2.0
/* What the monitor refuses its worker, and what the worker's filter of system calls does. */
#include <elf.h>
#include <fcntl.h>
#include <ftw.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "host/access.h"
#include "maps/internal.h"
#include "privileged/monitor/answers.h"
#include "worker/worker.h"
#include "unit.h"

struct fixture {
	struct monitor monitor;
	char folder[64];
	char config[PATH_MAX];
	char symfs[PATH_MAX];
};

static const char *path_in(const struct fixture *fixture, const char *name, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/%s", fixture->folder, name);
	return path;
}

static void write_file(const struct fixture *fixture, const char *name, const void *bytes,
		       size_t size)
{
	char path[PATH_MAX];
	int fd __cleanup(close) =
		open(path_in(fixture, name, path), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	assert_int_equal(write(fd, bytes, size), size);
}

static void write_elf(const struct fixture *fixture, const char *name, uint16_t type)
{
	Elf64_Ehdr header = { .e_ident = ELFMAG, .e_type = type };

	write_file(fixture, name, &header, sizeof(header));
}

static void write_files(struct fixture *fixture)
{
	static const char secret[] = "a secret that is longer than the header of an ELF file is";
	char text[PATH_MAX];

	snprintf(text, sizeof(text),
		 "[server]\nlisten = unix:%s/socket\ntoken_file = %s/token\n"
		 "[trigger t]\non = skb:kfree_skb\n",
		 fixture->folder, fixture->folder);
	write_file(fixture, "brbed.conf", text, strlen(text));
	write_file(fixture, "token", secret, sizeof(secret));
	write_file(fixture, "secret", secret, sizeof(secret));
	write_elf(fixture, "program", ET_DYN);
	write_elf(fixture, "core", ET_CORE);
	assert_int_equal(mkfifo(path_in(fixture, "fifo", text), 0600), 0);
	assert_int_equal(mkdir(path_in(fixture, "symfs", fixture->symfs), 0700), 0);
	write_elf(fixture, "symfs/vmlinux", ET_EXEC);
	write_elf(fixture, "symfs-not", ET_EXEC);
}

static int set_up(void **state)
{
	struct fixture *fixture = *state = calloc(1, sizeof(*fixture));
	struct monitor_options options = { .is_live = true };
	struct error error;

	snprintf(fixture->folder, sizeof(fixture->folder), "/tmp/brbed-monitor-XXXXXX");
	assert_non_null(mkdtemp(fixture->folder));
	write_files(fixture);
	options.input.file = path_in(fixture, "brbed.conf", fixture->config);
	options.symbols.symfs = fixture->symfs;
	return monitor_init(&fixture->monitor, &options, &error);
}

static int remove_entry(const char *path, const struct stat *status __maybe_unused,
			int kind __maybe_unused, struct FTW *place __maybe_unused)
{
	return remove(path);
}

static int tear_down(void **state)
{
	struct fixture *fixture __cleanup(free) = *state;

	monitor_destroy(&fixture->monitor);
	return nftw(fixture->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static int ask(struct fixture *fixture, const struct question *question)
{
	struct answer answer __cleanup(answer_destroy) = { .fd = -1 };

	return answer_question(&fixture->monitor, question, &answer);
}

static int ask_kind(struct fixture *fixture, enum question_kind kind)
{
	return ask(fixture, &(struct question){ .kind = kind });
}

static int ask_file(struct fixture *fixture, enum question_kind kind, uint32_t pid,
		    const char *name)
{
	struct question question = { .kind = kind, .number = pid };

	path_in(fixture, name, question.text);
	return ask(fixture, &question);
}

static int ask_own_proc(struct fixture *fixture, const char *name)
{
	struct question question = { .kind = ASK_SYSTEM_FILE };

	snprintf(question.text, sizeof(question.text), "/proc/%d/%s", getpid(), name);
	return ask(fixture, &question);
}

TEST(malformed_questions_are_refused)
{
	struct question endless = { .kind = ASK_ELF };

	memset(endless.text, 'a', sizeof(endless.text));
	assert_int_equal(ask(*state, &endless), -EPERM);
	assert_int_equal(ask_kind(*state, NR_QUESTION_KINDS), -EPERM);
	assert_int_equal(ask(*state, &(struct question){ ASK_SIDEBAND_EVENT, .number = -1 }),
			 -EPERM);
	assert_int_equal(ask(*state, &(struct question){ ASK_SIDEBAND_EVENT, .detail = 99 }),
			 -EPERM);
}

TEST(a_change_goes_only_in_its_order)
{
	const enum question_kind later[] = { ASK_DESCRIBE, ASK_COMMIT, ASK_ABANDON, ASK_FINISH };

	assert_int_equal(ask_kind(*state, ASK_LISTENER), -EPERM);
	assert_int_equal(ask_kind(*state, ASK_PREPARE), -EPERM);
	assert_int_equal(ask_kind(*state, ASK_MAP), -EPERM);
	assert_int_equal(ask_kind(*state, ASK_CONFIG), 0);
	assert_int_equal(ask_kind(*state, ASK_CONFIG), -EPERM);
	for (size_t i = 0; i < ARRAY_SIZE(later); i++)
		assert_int_equal(ask_kind(*state, later[i]), -EPERM);
	assert_int_equal(ask_kind(*state, ASK_LISTENER), 0);
	assert_int_equal(ask_kind(*state, ASK_LISTENER), -EPERM);
}

static void start_for_a_recording(struct fixture *fixture)
{
	fixture->monitor.options.is_live = false;
	assert_int_equal(ask_kind(fixture, ASK_CONFIG), 0);
	assert_int_equal(ask_kind(fixture, ASK_LISTENER), 0);
	assert_int_equal(ask_kind(fixture, ASK_FINISH), 0);
}

TEST(only_a_signal_to_the_monitor_allows_a_reload)
{
	struct fixture *fixture = *state;

	start_for_a_recording(fixture);
	assert_int_equal(ask_kind(fixture, ASK_CONFIG), -EALREADY);
	fixture->monitor.is_reload_due = true;
	assert_int_equal(ask_kind(fixture, ASK_CONFIG), 0);
	assert_int_equal(ask_kind(fixture, ASK_FINISH), 0);
	assert_int_equal(ask_kind(fixture, ASK_CONFIG), -EALREADY);
}

TEST(serving_a_recording_allows_no_capture)
{
	struct fixture *fixture = *state;

	fixture->monitor.options.is_live = false;
	assert_int_equal(ask_kind(fixture, ASK_CONFIG), 0);
	assert_int_equal(ask_kind(fixture, ASK_PREPARE), -EPERM);
	assert_int_equal(ask_kind(fixture, ASK_MAP), -EPERM);
	assert_int_equal(ask_kind(fixture, ASK_SIDEBAND_EVENT), -EPERM);
}

TEST(a_secret_is_given_only_if_configured_and_only_during_a_change)
{
	struct fixture *fixture = *state;

	start_for_a_recording(fixture);
	assert_int_equal(ask_file(fixture, ASK_NAMED, 0, "token"), -EPERM);
	fixture->monitor.is_reload_due = true;
	assert_int_equal(ask_kind(fixture, ASK_CONFIG), 0);
	assert_int_equal(ask_file(fixture, ASK_NAMED, 0, "token"), 0);
	assert_int_equal(ask_file(fixture, ASK_NAMED, 0, "secret"), -EPERM);
	assert_int_equal(ask_kind(fixture, ASK_NAMED), -EPERM);
}

TEST(processes_are_hidden_until_a_trigger_records_user_code)
{
	struct fixture *fixture = *state;

	assert_int_equal(ask_kind(fixture, ASK_PROCESSES), -EPERM);
	assert_int_equal(ask_own_proc(fixture, "maps"), -EPERM);
	assert_int_equal(ask(fixture, &(struct question){ ASK_MAPPED_ELF, .number = getpid() }),
			 -EPERM);
	assert_int_equal(
		ask(fixture, &(struct question){ ASK_SIDEBAND_EVENT, .detail = TOPIC_PROCESSES }),
		-EPERM);
	assert_int_equal(ask_file(fixture, ASK_ELF, getpid(), "program"), -EPERM);

	fixture->monitor.shows_processes = true;
	assert_int_equal(ask_own_proc(fixture, "maps"), 0);
	assert_int_equal(ask_file(fixture, ASK_ELF, getpid(), "program"), 0);
	assert_int_equal(ask_own_proc(fixture, "environ"), -EPERM);
	assert_int_equal(ask_own_proc(fixture, "maps/../environ"), -EPERM);
	assert_int_equal(ask_file(fixture, ASK_SYSTEM_FILE, 0, "secret"), -EPERM);
}

TEST(kernel_triggers_open_only_the_kernels_places)
{
	assert_int_equal(ask_file(*state, ASK_ELF, 0, "symfs/vmlinux"), 0);
	assert_int_equal(ask_file(*state, ASK_ELF, 0, "program"), -EACCES);
	assert_int_equal(ask_file(*state, ASK_ELF, 0, "symfs/../program"), -EACCES);
	assert_int_equal(ask_file(*state, ASK_ELF, 0, "symfs-not"), -EACCES);
}

TEST(a_file_that_holds_no_code_looks_like_a_missing_one)
{
	const char *const names[] = { "secret", "core", "fifo", "symfs", "missing" };
	struct fixture *fixture = *state;

	fixture->monitor.shows_processes = true;
	assert_int_equal(ask_file(fixture, ASK_ELF, 0, "program"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		assert_int_equal(ask_file(fixture, ASK_ELF, 0, names[i]), -ENOENT);
		assert_int_equal(ask_file(fixture, ASK_ELF, getpid(), names[i]), -ENOENT);
	}
}

static bool is_filtered(long result)
{
	return result < 0 && errno == ENOSYS;
}

/* Returns the number of the first check that fails. */
static int try_calls(const char *path, int own_socket)
{
	int pair[2];
	const bool checks[] = {
		open(path, O_RDONLY) >= 0,
		send(own_socket, "", 1, 0) == 1,
		is_filtered(open(path, O_WRONLY)),
		is_filtered(open(path, O_RDONLY | O_TRUNC)),
		is_filtered(unlink(path)),
		is_filtered(socket(AF_INET, SOCK_STREAM, 0)),
		is_filtered(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair)),
		is_filtered(send(own_socket, "", 1, MSG_FASTOPEN)),
		is_filtered(unshare(CLONE_NEWUSER)),
	};

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		if (!checks[i])
			return i + 1;
	return 0;
}

TEST(the_worker_can_read_but_neither_write_nor_connect)
{
	char path[PATH_MAX];
	int pair[2], status;
	pid_t child;

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	child = fork();
	if (!child)
		_exit(syscall_filter_load() ? 100 :
					      try_calls(path_in(*state, "secret", path), pair[0]));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	assert_int_equal(WEXITSTATUS(status), 0);
	close(pair[0]);
	close(pair[1]);
}

#define WITH_MONITOR(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_MONITOR(malformed_questions_are_refused),
		WITH_MONITOR(a_change_goes_only_in_its_order),
		WITH_MONITOR(only_a_signal_to_the_monitor_allows_a_reload),
		WITH_MONITOR(serving_a_recording_allows_no_capture),
		WITH_MONITOR(a_secret_is_given_only_if_configured_and_only_during_a_change),
		WITH_MONITOR(processes_are_hidden_until_a_trigger_records_user_code),
		WITH_MONITOR(kernel_triggers_open_only_the_kernels_places),
		WITH_MONITOR(a_file_that_holds_no_code_looks_like_a_missing_one),
		WITH_MONITOR(the_worker_can_read_but_neither_write_nor_connect),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
