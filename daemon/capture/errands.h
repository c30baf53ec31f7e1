/* SPDX-License-Identifier: GPL-2.0 */
/* The watcher's thread, which does the work that touches files so that capture never has to. */
#ifndef BRBED_ERRANDS_H
#define BRBED_ERRANDS_H

#include "capture/sideband.h"
#include "capture/survey.h"
#include "symbolise/pins.h"

enum errand {
	ERRAND_DEVICES = 1, /* see whether modules or CPUs came or went */
	ERRAND_RECOVER = 2, /* survey everything, because records were lost */
	ERRAND_PINS = 4,
};

struct errands;

/* Surveys the kernel at once, for errands_collect(). Makes @done_fd, an eventfd, readable. */
int errands_new(struct sideband *sideband, int done_fd, struct errands **errands);
void errands_free(struct errands *errands);

/* Listens for processes too, and with @existing surveys them at once. */
int errands_follow_processes(struct errands *errands, struct pins *pins, bool existing);

/* None of these waits. @which is a set of enum errand. */
void errands_ask(struct errands *errands, unsigned int which);
void errands_release_pins(struct errands *errands, uint64_t read_ns);

/* Whether the last check failed in a way that may pass, so that another is worth asking for. */
bool errands_want_retry(const struct errands *errands);
/* Returns false if kallsyms could be read the last time. For any thread. */
#define ERRANDS_MAX_TROUBLE 256
bool errands_explain_kallsyms(const struct errands *errands, char text[ERRANDS_MAX_TROUBLE]);

/* The finished surveys, oldest first. Sets @is_checking while an ERRAND_DEVICES is under way. */
struct survey *errands_collect(struct errands *errands, bool *is_checking);

#endif /* BRBED_ERRANDS_H */
