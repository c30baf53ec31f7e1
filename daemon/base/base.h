/* SPDX-License-Identifier: GPL-2.0 */
/* The few things that every stage uses: errors, the log, clean-up at scope exit, and time. */
#ifndef BRBED_BASE_BASE_H
#define BRBED_BASE_BASE_H

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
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

/* Unlike those of <sys/param.h>, these evaluate each argument once. */
#undef MIN
#undef MAX
#define MIN(a, b)	      PICK(a, <, b, __COUNTER__)
#define MAX(a, b)	      PICK(a, >, b, __COUNTER__)
#define PICK(a, order, b, id) PICK_NUMBERED(a, order, b, id)
#define PICK_NUMBERED(a, order, b, id)                            \
	({                                                        \
		typeof(1 ? (a) : (b)) a_##id = (a), b_##id = (b); \
		a_##id order b_##id ? a_##id : b_##id;            \
	})

#define SWAP(a, b)                     \
	do {                           \
		typeof(a) was_a = (a); \
		(a) = (b);             \
		(b) = was_a;           \
	} while (0)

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
DEFINE_CLEANUP(DIR *, closedir)

/* Why something failed and what to do about it, in words for the user. The top level prints it. */
struct error {
	char text[4096];
};

void error_format(struct error *error, const char *format, ...) __printf(2, 3);
void error_prefix(struct error *error, const char *format, ...) __printf(2, 3);

/*
 * Macros, so that the static analyser sees which negative errno comes back. @code is read first,
 * since it may be -errno, which formatting can change.
 */
#define error_set(error, code, ...)               \
	({                                        \
		__auto_type code_ = (code);       \
                                                  \
		error_format(error, __VA_ARGS__); \
		code_;                            \
	})
#define error_no_memory(error) error_set(error, -ENOMEM, "out of memory")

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

#define MAX_ERRNO 4095

/* Whether @err says that memory or descriptors ran out, and so says nothing about its subject. */
static inline bool is_shortage(int err)
{
	return err == -ENOMEM || err == -EMFILE || err == -ENFILE;
}

#define NS_PER_MS  1000000ULL
#define NS_PER_SEC 1000000000ULL

static inline struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ ns / NS_PER_SEC, ns % NS_PER_SEC };
}

static inline bool is_same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline uint64_t timespec_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_SEC + time.tv_nsec;
}

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return timespec_ns(now);
}

/* The clock of bpf_ktime_get_ns(). */
static inline uint64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

/* Added to monotonic_ns(), gives the wall clock. */
static inline uint64_t wall_clock_shift(void)
{
	return clock_ns(CLOCK_REALTIME) - monotonic_ns();
}

/* How full a bounded table is. Ask on the thread that fills the table. */
struct table_usage {
	const char *name;
	uint64_t used;
	uint64_t limit;
	uint64_t overflow; /* how often something did not fit */
};

#endif /* BRBED_BASE_BASE_H */
