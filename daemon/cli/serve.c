// SPDX-License-Identifier: GPL-2.0
/* brbed serve: splits into a monitor, which keeps the privilege, and a worker. */
#include "cli/worker.h"
#include "config/keys.h"
#include "privilege/monitor.h"

static int check_operands(const struct arguments *arguments, struct error *error)
{
	const struct config_input *input = &arguments->config;

	if (arguments->recording && input->nr_triggers)
		return error_set(error, -EINVAL, "--recording serves a file, and takes no trigger");
	for (size_t i = 0; !arguments->recording && !input->nr_triggers && i < input->nr_settings;
	     i++)
		if (key_find(input->settings[i].key)->section == SECTION_TRIGGER)
			return error_set(
				error, -EINVAL,
				"--%s is for triggers on the command line, and there are none; in a file, set it in the trigger's section",
				input->settings[i].key);
	return 0;
}

int run_serve(const struct arguments *arguments, struct error *error)
{
	struct monitor_options options = {
		.input = arguments->config,
		.is_live = !arguments->recording,
		.symbols = arguments->symbols,
	};

	options.has_default_file =
		options.is_live && !options.input.file && !options.input.nr_triggers;
	if (options.has_default_file)
		options.input.file = CONFIG_DEFAULT_FILE;
	return check_operands(arguments, error) ?:
		       monitor_run(&options, run_worker, (void *)arguments, error);
}
