/* SPDX-License-Identifier: GPL-2.0 */
/* Configuration files. */
#ifndef BRBED_CONFIG_FILE_H
#define BRBED_CONFIG_FILE_H

#include "config/config.h"

/* Reads @path and, if it is called brbed.conf, the conf.d beside it. */
int config_read_files(struct config *config, const char *path, uint32_t default_rate,
		      struct error *error);

/* These two bracket the setting of each trigger's keys, in a file or on the command line. */
int config_begin_trigger(struct config *config, uint32_t default_rate, struct trigger **trigger,
			 struct error *error);
int config_end_trigger(struct config *config, struct error *error);

#endif /* BRBED_CONFIG_FILE_H */
