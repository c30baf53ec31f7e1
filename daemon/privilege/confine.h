/* SPDX-License-Identifier: GPL-2.0 */
/* Takes every privilege from the worker. */
#ifndef BRBED_CONFINE_H
#define BRBED_CONFINE_H

#include "base/base.h"

/* Capabilities and filters belong to a thread, so call it while there is only one. */
int confine(struct error *error);

#endif /* BRBED_CONFINE_H */
