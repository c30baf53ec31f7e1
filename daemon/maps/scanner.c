// SPDX-License-Identifier: GPL-2.0
/* The watcher's thread. It sleeps until it is asked for something. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "host/host.h"
#include "maps/scan.h"

/* Scans are dear, so after one the thread spends this many times as long without. */
#define SCAN_REST_FACTOR 4
#define SCAN_MAX_REST_NS (2 * NS_PER_SEC)

struct scanner {
	struct sideband *sideband;
	int done_fd;
	pthread_t thread;
	bool has_thread;

	/* Held while working, by the thread or by scanner_follow_processes(). */
	pthread_mutex_t work_lock;
	struct pins *pins; /* NULL until processes are followed */
	struct mapping kernel;
	uint64_t modules_digest;
	atomic_bool knows_kernel;
	atomic_int kallsyms_err; /* at the last try */
	atomic_int sideband_err;

	/* Never held across a file operation. */
	pthread_mutex_t lock;
	pthread_cond_t wake;
	unsigned int asked;
	unsigned int running;
	bool stopping;
	uint64_t read_ns;
	struct scan *finished;
};

static void hand_over(struct scanner *scanner, struct scan *scans)
{
	struct scan **last = &scanner->finished;

	pthread_mutex_lock(&scanner->lock);
	while (*last)
		last = &(*last)->next;
	*last = scans;
	pthread_mutex_unlock(&scanner->lock);
}

bool scanner_want_retry(const struct scanner *scanner)
{
	return scanner->kallsyms_err || is_shortage(scanner->sideband_err);
}

bool scanner_explain_kallsyms(const struct scanner *scanner, char text[SCANNER_MAX_TROUBLE])
{
	const char *what = scanner->knows_kernel ? "new modules" : "the kernel's code";
	int err = scanner->kallsyms_err;

	if (err == -EPERM)
		snprintf(
			text, SCANNER_MAX_TROUBLE,
			"%s will have no names: /proc/kallsyms hides its addresses; seeing them takes CAP_SYSLOG, and kernel.kptr_restrict below 2",
			what);
	else if (err)
		snprintf(text, SCANNER_MAX_TROUBLE,
			 "%s will have no names: cannot read /proc/kallsyms: %s%s", what,
			 strerror(-err),
			 is_shortage(err) ? "" :
					    "; under systemd, leave ProtectKernelTunables off");
	return err;
}

/* Without kallsyms the old names stay, except those of modules that have gone. */
static int rescan_kernel(struct scanner *scanner)
{
	bool was_failing = scanner->kallsyms_err;
	char trouble[SCANNER_MAX_TROUBLE];
	struct scan *scan;
	int err;

	scanner->modules_digest = scan_modules_digest();
	err = scan_kernel(&scanner->kernel, &scan);
	if (!err || !scan_module_names(&scan))
		hand_over(scanner, scan);
	scanner->knows_kernel = scanner->kernel.end;
	scanner->kallsyms_err = err;
	if (!was_failing && err != -ENOMEM && scanner_explain_kallsyms(scanner, trouble))
		log_warning("%s", trouble);
	else if (was_failing && !err)
		log_info("the kernel's symbols can be read again");
	return err;
}

static int rescan_processes(struct scanner *scanner, uint32_t pid)
{
	struct scan *scans;
	int err = scan_processes(pid, &scans);

	if (!err)
		hand_over(scanner, scans);
	return err;
}

/* Returns whether it had to scan. */
static bool check(struct scanner *scanner, unsigned int which)
{
	bool lost = which & SCAN_RECOVER;

	if (which & SCAN_DEVICES) {
		int opened = sideband_listen(scanner->sideband, scanner->pins);

		/* What happened on a CPU before its events were opened is as good as lost. */
		lost |= opened > 0;
		scanner->sideband_err = MIN(opened, 0);
	}
	if (!lost && !scanner->kallsyms_err && scan_modules_digest() == scanner->modules_digest)
		return false;
	rescan_kernel(scanner);
	if (lost && scanner->pins)
		rescan_processes(scanner, 0);
	return true;
}

/* Returns when the next scan may start. */
static uint64_t work(struct scanner *scanner, unsigned int which, uint64_t read_ns)
{
	uint64_t start_ns, rest_until_ns = 0;
	uint32_t pid;

	pthread_mutex_lock(&scanner->work_lock);
	while (scanner->pins && (pid = pins_work(scanner->pins, read_ns)))
		rescan_processes(scanner, pid);
	start_ns = monotonic_ns();
	if (which & ~SCAN_PINS && check(scanner, which)) {
		uint64_t end_ns = monotonic_ns();

		rest_until_ns =
			end_ns + MIN((end_ns - start_ns) * SCAN_REST_FACTOR, SCAN_MAX_REST_NS);
	}
	pthread_mutex_unlock(&scanner->work_lock);
	return rest_until_ns;
}

/* With the lock held. Returns 0 when it is time to stop. */
static unsigned int next_scanner(struct scanner *scanner, uint64_t rest_until_ns)
{
	struct timespec until = { rest_until_ns / NS_PER_SEC, rest_until_ns % NS_PER_SEC };

	while (!scanner->stopping) {
		unsigned int due = scanner->asked;

		if (monotonic_ns() < rest_until_ns)
			due &= SCAN_PINS;
		scanner->asked &= ~due;
		if (due)
			return due;
		if (scanner->asked)
			pthread_cond_clockwait(&scanner->wake, &scanner->lock, CLOCK_MONOTONIC,
					       &until);
		else
			pthread_cond_wait(&scanner->wake, &scanner->lock);
	}
	return 0;
}

static void *run(void *argument)
{
	struct scanner *scanner = argument;
	uint64_t rest_until_ns = 0;
	unsigned int which;

	pthread_mutex_lock(&scanner->lock);
	while ((which = next_scanner(scanner, rest_until_ns))) {
		uint64_t read_ns = scanner->read_ns;

		scanner->running = which;
		pthread_mutex_unlock(&scanner->lock);
		rest_until_ns = work(scanner, which, read_ns) ?: rest_until_ns;
		pthread_mutex_lock(&scanner->lock);
		scanner->running = 0;
		if (scanner->finished || which & SCAN_DEVICES)
			eventfd_write(scanner->done_fd, 1);
	}
	pthread_mutex_unlock(&scanner->lock);
	return NULL;
}

/* Signals are for the program's own threads. */
static int start_thread(struct scanner *scanner)
{
	sigset_t all, before;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(&scanner->thread, NULL, run, scanner);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	scanner->has_thread = !err;
	return -err;
}

int scanner_new(struct sideband *sideband, int done_fd, struct scanner **result)
{
	struct scanner *scanner = calloc(1, sizeof(*scanner));
	int err;

	if (!scanner)
		return -ENOMEM;
	scanner->sideband = sideband;
	scanner->done_fd = done_fd;
	pthread_mutex_init(&scanner->work_lock, NULL);
	pthread_mutex_init(&scanner->lock, NULL);
	pthread_cond_init(&scanner->wake, NULL);

	err = rescan_kernel(scanner) == -ENOMEM ? -ENOMEM : start_thread(scanner);
	if (err) {
		scanner_free(scanner);
		return err;
	}
	*result = scanner;
	return 0;
}

void scanner_free(struct scanner *scanner)
{
	if (!scanner)
		return;
	pthread_mutex_lock(&scanner->lock);
	scanner->stopping = true;
	pthread_cond_signal(&scanner->wake);
	pthread_mutex_unlock(&scanner->lock);
	if (scanner->has_thread)
		pthread_join(scanner->thread, NULL);
	scan_free(scanner->finished);
	free(scanner);
}

int scanner_follow_processes(struct scanner *scanner, struct pins *pins, bool existing)
{
	int err;

	pthread_mutex_lock(&scanner->work_lock);
	err = sideband_listen(scanner->sideband, true);
	if (err >= 0)
		err = existing ? rescan_processes(scanner, 0) : 0;
	if (!err)
		scanner->pins = pins;
	pthread_mutex_unlock(&scanner->work_lock);
	return err;
}

void scanner_ask(struct scanner *scanner, unsigned int which)
{
	pthread_mutex_lock(&scanner->lock);
	scanner->asked |= which;
	pthread_cond_signal(&scanner->wake);
	pthread_mutex_unlock(&scanner->lock);
}

void scanner_release_pins(struct scanner *scanner, uint64_t read_ns)
{
	pthread_mutex_lock(&scanner->lock);
	scanner->read_ns = read_ns;
	pthread_mutex_unlock(&scanner->lock);
	scanner_ask(scanner, SCAN_PINS);
}

struct scan *scanner_collect(struct scanner *scanner, bool *is_checking)
{
	struct scan *scans;

	pthread_mutex_lock(&scanner->lock);
	scans = take_ptr(scanner->finished);
	*is_checking = (scanner->asked | scanner->running) & SCAN_DEVICES;
	pthread_mutex_unlock(&scanner->lock);
	return scans;
}
