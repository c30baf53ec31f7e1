// SPDX-License-Identifier: GPL-2.0
/* The watcher's thread. It sleeps until it is asked for something. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "capture/errands.h"
#include "capture/host.h"

/* Surveys are dear, so after one the thread spends this many times as long without. */
#define SURVEY_REST_FACTOR 4
#define SURVEY_MAX_REST_NS (2 * NS_PER_SEC)

struct errands {
	struct sideband *sideband;
	int done_fd;
	pthread_t thread;
	bool has_thread;

	/* Held while working, by the thread or by errands_follow_processes(). */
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
	struct survey *finished;
};

static void hand_over(struct errands *errands, struct survey *surveys)
{
	struct survey **last = &errands->finished;

	pthread_mutex_lock(&errands->lock);
	while (*last)
		last = &(*last)->next;
	*last = surveys;
	pthread_mutex_unlock(&errands->lock);
}

bool errands_want_retry(const struct errands *errands)
{
	return errands->kallsyms_err || is_shortage(errands->sideband_err);
}

bool errands_explain_kallsyms(const struct errands *errands, char text[ERRANDS_MAX_TROUBLE])
{
	const char *what = errands->knows_kernel ? "new modules" : "the kernel's code";
	int err = errands->kallsyms_err;

	if (err == -EPERM)
		snprintf(
			text, ERRANDS_MAX_TROUBLE,
			"%s will have no names: /proc/kallsyms hides its addresses; seeing them takes CAP_SYSLOG, and kernel.kptr_restrict below 2",
			what);
	else if (err)
		snprintf(text, ERRANDS_MAX_TROUBLE,
			 "%s will have no names: cannot read /proc/kallsyms: %s%s", what,
			 strerror(-err),
			 is_shortage(err) ? "" :
					    "; under systemd, leave ProtectKernelTunables off");
	return err;
}

/* Without kallsyms the old names stay, except those of modules that have gone. */
static int resurvey_kernel(struct errands *errands)
{
	bool was_failing = errands->kallsyms_err;
	char trouble[ERRANDS_MAX_TROUBLE];
	struct survey *survey;
	int err;

	errands->modules_digest = survey_modules_digest();
	err = survey_kernel(&errands->kernel, &survey);
	if (!err || !survey_module_names(&survey))
		hand_over(errands, survey);
	errands->knows_kernel = errands->kernel.end;
	errands->kallsyms_err = err;
	if (!was_failing && err != -ENOMEM && errands_explain_kallsyms(errands, trouble))
		log_warning("%s", trouble);
	else if (was_failing && !err)
		log_info("the kernel's symbols can be read again");
	return err;
}

static int resurvey_processes(struct errands *errands, uint32_t pid)
{
	struct survey *surveys;
	int err = survey_processes(pid, &surveys);

	if (!err)
		hand_over(errands, surveys);
	return err;
}

/* Returns whether it had to survey. */
static bool check(struct errands *errands, unsigned int which)
{
	bool lost = which & ERRAND_RECOVER;

	if (which & ERRAND_DEVICES) {
		int opened = sideband_listen(errands->sideband, errands->pins);

		/* What happened on a CPU before its events were opened is as good as lost. */
		lost |= opened > 0;
		errands->sideband_err = MIN(opened, 0);
	}
	if (!lost && !errands->kallsyms_err && survey_modules_digest() == errands->modules_digest)
		return false;
	resurvey_kernel(errands);
	if (lost && errands->pins)
		resurvey_processes(errands, 0);
	return true;
}

/* Returns when the next survey may start. */
static uint64_t work(struct errands *errands, unsigned int which, uint64_t read_ns)
{
	uint64_t start_ns, rest_until_ns = 0;
	uint32_t pid;

	pthread_mutex_lock(&errands->work_lock);
	while (errands->pins && (pid = pins_work(errands->pins, read_ns)))
		resurvey_processes(errands, pid);
	start_ns = monotonic_ns();
	if (which & ~ERRAND_PINS && check(errands, which)) {
		uint64_t end_ns = monotonic_ns();

		rest_until_ns =
			end_ns + MIN((end_ns - start_ns) * SURVEY_REST_FACTOR, SURVEY_MAX_REST_NS);
	}
	pthread_mutex_unlock(&errands->work_lock);
	return rest_until_ns;
}

/* With the lock held. Returns 0 when it is time to stop. */
static unsigned int next_errands(struct errands *errands, uint64_t rest_until_ns)
{
	struct timespec until = { rest_until_ns / NS_PER_SEC, rest_until_ns % NS_PER_SEC };

	while (!errands->stopping) {
		unsigned int due = errands->asked;

		if (monotonic_ns() < rest_until_ns)
			due &= ERRAND_PINS;
		errands->asked &= ~due;
		if (due)
			return due;
		if (errands->asked)
			pthread_cond_clockwait(&errands->wake, &errands->lock, CLOCK_MONOTONIC,
					       &until);
		else
			pthread_cond_wait(&errands->wake, &errands->lock);
	}
	return 0;
}

static void *run(void *argument)
{
	struct errands *errands = argument;
	uint64_t rest_until_ns = 0;
	unsigned int which;

	pthread_mutex_lock(&errands->lock);
	while ((which = next_errands(errands, rest_until_ns))) {
		uint64_t read_ns = errands->read_ns;

		errands->running = which;
		pthread_mutex_unlock(&errands->lock);
		rest_until_ns = work(errands, which, read_ns) ?: rest_until_ns;
		pthread_mutex_lock(&errands->lock);
		errands->running = 0;
		if (errands->finished || which & ERRAND_DEVICES)
			eventfd_write(errands->done_fd, 1);
	}
	pthread_mutex_unlock(&errands->lock);
	return NULL;
}

/* Signals are for the program's own threads. */
static int start_thread(struct errands *errands)
{
	sigset_t all, before;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(&errands->thread, NULL, run, errands);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errands->has_thread = !err;
	return -err;
}

int errands_new(struct sideband *sideband, int done_fd, struct errands **result)
{
	struct errands *errands = calloc(1, sizeof(*errands));
	int err;

	if (!errands)
		return -ENOMEM;
	errands->sideband = sideband;
	errands->done_fd = done_fd;
	pthread_mutex_init(&errands->work_lock, NULL);
	pthread_mutex_init(&errands->lock, NULL);
	pthread_cond_init(&errands->wake, NULL);

	err = resurvey_kernel(errands) == -ENOMEM ? -ENOMEM : start_thread(errands);
	if (err) {
		errands_free(errands);
		return err;
	}
	*result = errands;
	return 0;
}

void errands_free(struct errands *errands)
{
	if (!errands)
		return;
	pthread_mutex_lock(&errands->lock);
	errands->stopping = true;
	pthread_cond_signal(&errands->wake);
	pthread_mutex_unlock(&errands->lock);
	if (errands->has_thread)
		pthread_join(errands->thread, NULL);
	survey_free(errands->finished);
	free(errands);
}

int errands_follow_processes(struct errands *errands, struct pins *pins, bool existing)
{
	int err;

	pthread_mutex_lock(&errands->work_lock);
	err = sideband_listen(errands->sideband, true);
	if (err >= 0)
		err = existing ? resurvey_processes(errands, 0) : 0;
	if (!err)
		errands->pins = pins;
	pthread_mutex_unlock(&errands->work_lock);
	return err;
}

void errands_ask(struct errands *errands, unsigned int which)
{
	pthread_mutex_lock(&errands->lock);
	errands->asked |= which;
	pthread_cond_signal(&errands->wake);
	pthread_mutex_unlock(&errands->lock);
}

void errands_release_pins(struct errands *errands, uint64_t read_ns)
{
	pthread_mutex_lock(&errands->lock);
	errands->read_ns = read_ns;
	pthread_mutex_unlock(&errands->lock);
	errands_ask(errands, ERRAND_PINS);
}

struct survey *errands_collect(struct errands *errands, bool *is_checking)
{
	struct survey *surveys;

	pthread_mutex_lock(&errands->lock);
	surveys = take_ptr(errands->finished);
	*is_checking = (errands->asked | errands->running) & ERRAND_DEVICES;
	pthread_mutex_unlock(&errands->lock);
	return surveys;
}
