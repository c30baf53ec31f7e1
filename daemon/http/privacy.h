/* SPDX-License-Identifier: GPL-2.0 */
/* What strangers get of private triggers: their names and their counts of hits. */
#ifndef BRBED_HTTP_PRIVACY_H
#define BRBED_HTTP_PRIVACY_H

#include "config/config.h"
#include "publish/edition.h"

static inline bool privacy_is_on(const struct serve_settings *settings)
{
	return !(settings->expose & EXPOSE_PROCESSES);
}

/* Whether a stranger would get less of @edition than others do. */
bool privacy_applies(const struct edition *edition);

/* Takes out of @report what strangers may not see. */
void privacy_withhold(struct report *report);
/* The same for an edition's report, which is shared: it gets triggers that the caller frees. */
int privacy_withhold_in_copy(struct report *report);

#endif /* BRBED_HTTP_PRIVACY_H */
