// SPDX-License-Identifier: GPL-2.0
/* Timers and epoll. */
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "failures.h"

#define NANOSECONDS_PER_SECOND 1000000000

static int timer, epoll, watched;

static void make_timer(void)
{
	timer = must(timerfd_create(CLOCK_MONOTONIC, 0));
}

static long timerfd_no_carry(bool bad)
{
	struct itimerspec when = {
		.it_value = { 60, bad ? NANOSECONDS_PER_SECOND : NANOSECONDS_PER_SECOND - 1 },
	};

	return timerfd_settime(timer, 0, &when, NULL);
}

static int watch(int fd)
{
	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
}

static void watch_one(void)
{
	epoll = must(epoll_create1(0));
	watched = must(eventfd(0, 0));
	must(watch(watched));
}

static long epoll_add_twice(bool bad)
{
	int fresh = must(eventfd(0, 0));
	long result = watch(bad ? watched : fresh);

	must(close(fresh));
	return result;
}

static long timer_no_signal(bool bad)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = bad ? 0 : SIGALRM };
	timer_t id;
	long result = timer_create(CLOCK_MONOTONIC, &event, &id);

	if (!result)
		must(timer_delete(id));
	return result;
}

const struct failure event_failures[] = {
	{ "timerfd_no_carry", EINVAL, make_timer, timerfd_no_carry },
	{ "epoll_add_twice", EEXIST, watch_one, epoll_add_twice },
	{ "timer_no_signal", EINVAL, NULL, timer_no_signal },
	{},
};
