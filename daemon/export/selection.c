// SPDX-License-Identifier: GPL-2.0
/* What every export has to say. */
#include <stdarg.h>

#include "base/text.h"
#include "export/export.h"

void export_warn(struct error *warning, const char *format, ...)
{
	char sentence[sizeof(warning->text)];
	va_list args;

	va_start(args, format);
	vsnprintf(sentence, sizeof(sentence), format, args);
	va_end(args);
	text_append(warning->text, sizeof(warning->text), "%s%s", warning->text[0] ? "; " : "",
		    sentence);
}

void export_begin(const struct report *report, struct error *warning)
{
	warning->text[0] = '\0';
	for (size_t i = 0; i < report->nr_triggers && !warning->text[0]; i++)
		if (report->triggers[i].truncated)
			export_warn(warning, "the rarest rows of %s are left out",
				    report->triggers[i].trigger.name);
}
