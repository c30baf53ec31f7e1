/* SPDX-License-Identifier: GPL-2.0 */
/* How another thread ends the main thread's wait for signals. */
#ifndef BRBED_BASE_WAKE_H
#define BRBED_BASE_WAKE_H

#include <signal.h>
#include <unistd.h>

/* Harmless where nobody waits for it, and taken after SIGTERM and SIGHUP, whose numbers are lower. */
#define WAKE_SIGNAL SIGURG

/* Sent to the process: signals to one thread are taken first, and a stream of them would hide SIGTERM. */
static inline void wake_main_thread(void)
{
	kill(getpid(), WAKE_SIGNAL);
}

#endif /* BRBED_BASE_WAKE_H */
