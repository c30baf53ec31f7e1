// SPDX-License-Identifier: GPL-2.0
/*
 * Any bytes as a configuration file. A refusal must name a line that exists, what is accepted must
 * be within the documented limits, and another editor's way to save the file must change nothing.
 */
#include <sys/mman.h>

#include "base/text.h"
#include "config/config.h"
#include "config/where.h"
#include "fuzz.h"

struct loaded {
	int err;
	struct error error;
	struct config *config;
};

static void loaded_destroy(struct loaded *loaded)
{
	free(loaded->config);
}

DEFINE_DESTROY(struct loaded, loaded_destroy)

static void load(const void *data, size_t size, struct loaded *loaded)
{
	int fd __cleanup(close) = memfd_create("configuration", 0);
	char path[32];

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	loaded->err = config_load(&(struct config_input){ .file = path }, &loaded->config,
				  &loaded->error);
}

/* With indentation, trailing spaces and CRLF. */
static void load_as_saved_elsewhere(const uint8_t *data, size_t size, struct loaded *loaded)
{
	char *text __cleanup(free) = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	for (size_t i = 0; i < size; i++) {
		if (data[i] == '\n' && (!i || data[i - 1] != '\r'))
			fputs(i + 1 < size && data[i + 1] < 0x80 ? " \r\n\t" : " \r\n", out);
		else
			fputc(data[i], out);
	}
	fclose(out);
	load(text, length, loaded);
}

static void check_refusal(const struct loaded *loaded, const uint8_t *data, size_t size)
{
	const char *colon = strchr(loaded->error.text, ':');
	size_t nr_lines = 1, line;

	assert_refusal(loaded->err, &loaded->error);
	/* Keys that contradict each other have no one line. */
	if (!text_starts_with(loaded->error.text, "/proc/self/fd/"))
		return;
	for (size_t i = 0; i < size; i++)
		nr_lines += data[i] == '\n' || data[i] == '\r';
	line = strtoul(colon + 1, NULL, 10);
	assert(line >= 1 && line <= nr_lines);
}

static void check_trigger(const struct config *config, const struct trigger *trigger)
{
	struct where where;
	struct error error;

	assert(trigger->name[0] && !strpbrk(trigger->name, "/\n\x1b"));
	assert(trigger->on[0] && trigger->target[0] && trigger->branches);
	assert(trigger->depth >= 1 && trigger->depth <= 64 && trigger->rate <= 100000000);
	if (where_parse(trigger->where, &where, &error))
		abort();
	for (const struct trigger *earlier = config->triggers; earlier < trigger; earlier++)
		assert(strcmp(earlier->name, trigger->name) != 0);
}

static void check_config(const struct config *config, const struct config *again)
{
	const struct server_config *server = &config->server;

	assert(server->listen[0] && !server->tls_cert[0] == !server->tls_key[0]);
	assert(server->memory_limit == again->server.memory_limit);
	assert(!strcmp(server->listen, again->server.listen));
	assert(!strcmp(server->token_file, again->server.token_file));
	assert(config->nr_triggers <= CONFIG_MAX_TRIGGERS);
	assert(config->nr_triggers == again->nr_triggers);
	for (size_t i = 0; i < config->nr_triggers; i++) {
		check_trigger(config, &config->triggers[i]);
		assert(trigger_equal(&config->triggers[i], &again->triggers[i]));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct loaded first __cleanup(loaded_destroy) = {}, second __cleanup(loaded_destroy) = {};

	fuzz_use_utf8();
	load(data, size, &first);
	load_as_saved_elsewhere(data, size, &second);
	assert(first.err == second.err);
	if (first.err)
		check_refusal(&first, data, size);
	else
		check_config(first.config, second.config);
	return 0;
}
