// SPDX-License-Identifier: GPL-2.0
/* Messages for the user. */
#include <stdarg.h>
#include <sys/stat.h>

#include "base/base.h"
#include "base/text.h"

static enum log_level log_level = LEVEL_INFO;

void log_set_level(enum log_level level)
{
	log_level = level;
}

/* The variable is inherited, so it must name the very stream that stderr is. */
static bool goes_to_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	char own[64];

	if (!stream || fstat(STDERR_FILENO, &status))
		return false;
	snprintf(own, sizeof(own), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	return !strcmp(stream, own);
}

void log_at(enum log_level level, const char *format, ...)
{
	char text[sizeof(struct error)], printable[sizeof(text)];
	va_list args;

	if (level > log_level)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	/* Messages quote names that any local user can choose. */
	text_printable(printable, sizeof(printable), text, sizeof(text));
	if (goes_to_journal())
		fprintf(stderr, "<%d>%s\n", level, printable);
	else
		fprintf(stderr, "brbed: %s%s\n", level == LEVEL_WARNING ? "warning: " : "",
			printable);
}

void error_format(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(error->text, sizeof(error->text), format, args);
	va_end(args);
}

/* Puts "PREFIX: " before the text, to say which file, line or trigger it is about. */
void error_prefix(struct error *error, const char *format, ...)
{
	struct error cause = *error;
	va_list args;

	va_start(args, format);
	vsnprintf(error->text, sizeof(error->text), format, args);
	va_end(args);
	text_append(error->text, sizeof(error->text), ": %s", cause.text);
}
