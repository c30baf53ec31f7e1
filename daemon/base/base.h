/* SPDX-License-Identifier: GPL-2.0 */
/* The few things that every stage uses: errors, the log, clean-up at scope exit, and time. */
#ifndef BRBED_BASE_BASE_H
#define BRBED_BASE_BASE_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define ARRAY_SIZE(array)    (sizeof(array) / sizeof((array)[0]))
#define __printf(text, args) __attribute__((format(printf, text, args)))
#define __maybe_unused	     __attribute__((unused))

/* Runs NAME_cleanup() on a variable as it leaves its scope. */
#define __cleanup(name) __attribute__((cleanup(name##_cleanup)))

/* Makes __cleanup(release) available for a pointer type. */
#define DEFINE_CLEANUP(type, release)                                \
	static inline void release##_cleanup(typeof(type) *variable) \
	{                                                            \
		if (*variable)                                       \
			release(*variable);                          \
	}

/* The same for a struct that is the variable itself. */
#define DEFINE_DESTROY(type, destroy)                                \
	static inline void destroy##_cleanup(typeof(type) *variable) \
	{                                                            \
		destroy(variable);                                   \
	}

/* Moves a pointer out of a __cleanup() variable. */
#define take_ptr(variable)                            \
	({                                            \
		typeof(variable) taken_ = (variable); \
		(variable) = NULL;                    \
		taken_;                               \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline void free_cleanup(void *variable)
{
	free(*(void **)variable);
}

static inline void close_cleanup(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

DEFINE_CLEANUP(FILE *, fclose)

/* Why something failed and what to do about it, in words for the user. The top level prints it. */
struct error {
	char text[4096];
};

void error_format(struct error *error, const char *format, ...) __printf(2, 3);
void error_prefix(struct error *error, const char *format, ...) __printf(2, 3);

/* Macros, so that the static analyser sees which negative errno comes back. */
#define error_set(error, code, ...) (error_format(error, __VA_ARGS__), (code))
#define error_no_memory(error)	    error_set(error, -ENOMEM, "out of memory")

/* Numbered as syslog's priorities. */
enum log_level {
	LEVEL_ERROR = 3,
	LEVEL_WARNING = 4,
	LEVEL_INFO = 6,
	LEVEL_DEBUG = 7
};

void log_set_level(enum log_level level);
/* One line on stderr. The format has no newline. */
void log_at(enum log_level level, const char *format, ...) __printf(2, 3);

#define log_error(...)	 log_at(LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_at(LEVEL_WARNING, __VA_ARGS__)
#define log_info(...)	 log_at(LEVEL_INFO, __VA_ARGS__)
#define log_debug(...)	 log_at(LEVEL_DEBUG, __VA_ARGS__)

extern void __sanitizer_print_stack_trace(void) __attribute__((weak));

static inline bool has_sanitizer(void)
{
	return __sanitizer_print_stack_trace;
}

#define NS_PER_MS  1000000ULL
#define NS_PER_SEC 1000000000ULL

static inline struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ ns / NS_PER_SEC, ns % NS_PER_SEC };
}

/* The clock of bpf_ktime_get_ns(). */
static inline uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

struct table_usage {
	const char *name;
	uint64_t used;
	uint64_t limit;
	uint64_t overflow; /* how often something did not fit */
};

#endif /* BRBED_BASE_BASE_H */
