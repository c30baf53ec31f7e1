/* SPDX-License-Identifier: GPL-2.0 */
/* A CPU has one recorder, which keeps what any trigger asks for. Some mixes do not go together. */
#ifndef BRBED_MIX_H
#define BRBED_MIX_H

#include "base/base.h"
#include "trigger.h"

enum mix_effect {
	MIX_HARMLESS,
	MIX_SHORTENS,
	MIX_ERASES,
};

/* What recording for @other does to the history of @trigger. Explains any harm in @why. */
enum mix_effect mix_effect(const struct trigger *trigger, const struct trigger *other,
			   struct error *why);

#endif /* BRBED_MIX_H */
