// SPDX-License-Identifier: GPL-2.0
/* System V IPC, in a namespace that takes the objects with it. */
#include <sched.h>
#include <sys/msg.h>
#include <sys/shm.h>

#include "failures.h"

static struct {
	long type;
	char text[256];
} message = { .type = 1 };
static int queue;

static void send_message(void)
{
	must(msgsnd(queue, &message, sizeof(message.text), 0));
}

static void fill_queue(void)
{
	must(unshare(CLONE_NEWIPC));
	queue = must(msgget(IPC_PRIVATE, 0600));
	send_message();
}

static long msgrcv_small_buffer(bool bad)
{
	long result = msgrcv(queue, &message, bad ? 64 : sizeof(message.text), 0, 0);

	if (result >= 0)
		send_message();
	return result;
}

#define SEGMENT_KEY  1
#define SEGMENT_SIZE 65536UL

static void make_segment(void)
{
	must(unshare(CLONE_NEWIPC));
	must(shmget(SEGMENT_KEY, SEGMENT_SIZE, IPC_CREAT | 0600));
}

static long shmget_larger(bool bad)
{
	return shmget(SEGMENT_KEY, bad ? 2 * SEGMENT_SIZE : SEGMENT_SIZE, IPC_CREAT | 0600);
}

const struct failure ipc_failures[] = {
	{ "msgrcv_small_buffer", E2BIG, fill_queue, msgrcv_small_buffer },
	{ "shmget_larger", EINVAL, make_segment, shmget_larger },
	{},
};
