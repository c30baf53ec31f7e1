// SPDX-License-Identifier: GPL-2.0
/* brbed serve: the daemon's main thread, which reports, reloads and waits for signals. */
#include <malloc.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/process.h"
#include "config/keys.h"
#include "serve/http.h"
#include "serve/publisher.h"

struct daemon {
	const struct arguments *arguments;
	struct config_input input;
	struct process process;
	struct config *config;
	struct listener *listener;
	struct publisher publisher;
	struct http *http;
};

static void daemon_destroy(struct daemon *daemon)
{
	http_stop(daemon->http);
	listener_close(daemon->listener);
	publisher_destroy(&daemon->publisher);
	free(daemon->config);
}

DEFINE_DESTROY(struct daemon, daemon_destroy)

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

static int load_config(const struct daemon *daemon, struct config **config, struct error *error)
{
	int err = config_load(&daemon->input, config, error);

	if (err == -ENOENT && !daemon->arguments->config.file)
		text_append(error->text, sizeof(error->text),
			    "; name a file with -c, or a trigger such as skb:kfree_skb");
	if (err)
		return err;
	if (!(*config)->nr_triggers && !daemon->arguments->recording)
		return error_set(error, -ENOENT, "%s has no [trigger NAME] section",
				 daemon->input.file);
	return 0;
}

static void announce(const struct daemon *daemon)
{
	const struct server_config *server = &daemon->config->server;
	const struct listener *listener = daemon->listener;
	const char *scheme = server->tls_key[0] ? "https" : "http";

	if (listener->reach == REACH_NETWORK && (!server->tls_key[0] || !server->token_file[0]))
		log_warning(
			"%s is open to the network; set tls_cert, tls_key and token_file to protect it",
			listener->bound);
	for (size_t i = 0; i < daemon->config->nr_triggers && !(server->expose & EXPOSE_PROCESSES);
	     i++)
		if (!strcasecmp(daemon->config->triggers[i].by, "comm"))
			log_warning(
				"%s groups by comm, so whoever can connect sees process names; `expose = processes` says that this is meant",
				daemon->config->triggers[i].name);
	if (listener->reach == REACH_UNIX) {
		log_info("serving on %s", listener->bound);
		log_info("try: curl --unix-socket '%s' %s://localhost/api/v1/triggers",
			 strchr(listener->bound, ':') + 1, scheme);
	} else {
		log_info("serving on %s://%s/", scheme, listener->bound);
		log_info("try: curl %s://%s/api/v1/triggers", scheme, listener->bound);
	}
}

static int start_capture(struct daemon *daemon, struct error *error)
{
	struct publisher *publisher = &daemon->publisher;
	int err = capture_new(publisher->pipeline, &daemon->config->server, false,
			      &publisher->capture, error);

	if (!err)
		err = capture_configure(publisher->capture, daemon->config, TOLERATE_SOME, error);
	return err ?: capture_start(publisher->capture, error);
}

static int start_source(struct daemon *daemon, struct error *error)
{
	const struct arguments *arguments = daemon->arguments;
	int err = publisher_open(&daemon->publisher, &daemon->config->server, &arguments->symbols,
				 !arguments->recording, error);

	if (err)
		return err;
	if (!arguments->recording)
		return start_capture(daemon, error);
	err = load_recording(daemon->publisher.pipeline, arguments->recording, arguments, error);
	if (err > 0)
		log_warning("%s", error->text);
	return MIN(err, 0);
}

static int start(struct daemon *daemon, struct error *error)
{
	struct publisher *publisher = &daemon->publisher;
	int err = load_config(daemon, &daemon->config, error);

	if (!err)
		err = listener_open(daemon->config->server.listen, &daemon->listener, error);
	if (!err)
		err = start_source(daemon, error);
	if (!err)
		err = publisher_start(publisher, error);
	if (err)
		return err;
	return http_start(daemon->listener, &daemon->config->server, &publisher->shelf,
			  &daemon->http, error);
}

#define SWAP(a, b)                     \
	do {                           \
		typeof(a) was_a = (a); \
		(a) = (b);             \
		(b) = was_a;           \
	} while (0)

/* Certificates and tokens are read again too, since rotating them is what reloads are for. */
static bool http_must_restart(const struct server_config *old, const struct server_config *next)
{
	return strcmp(old->listen, next->listen) != 0 || old->tls_key[0] || next->tls_key[0] ||
	       old->token_file[0] || next->token_file[0];
}

/* Whatever is left in the local variables at the end, new or old, is what loses. */
static int reload(struct daemon *daemon, struct error *error)
{
	struct config *config __cleanup(free) = NULL;
	struct listener *listener __cleanup(listener_close) = NULL;
	struct http *http __cleanup(http_stop) = NULL;
	struct publisher *publisher = &daemon->publisher;
	int err = load_config(daemon, &config, error);

	if (!err && strcmp(config->server.listen, daemon->listener->asked) != 0)
		err = listener_open(config->server.listen, &listener, error);
	if (!err && http_must_restart(&daemon->config->server, &config->server))
		err = http_start(listener ?: daemon->listener, &config->server, &publisher->shelf,
				 &http, error);
	if (!err && publisher->capture)
		err = capture_configure(publisher->capture, config, TOLERATE_KNOWN, error);
	if (err)
		return err;

	SWAP(daemon->config, config);
	if (listener)
		SWAP(daemon->listener, listener);
	if (http)
		SWAP(daemon->http, http);
	publisher_configure(publisher, &daemon->config->server);
	return 0;
}

static void on_hangup(struct daemon *daemon)
{
	struct error error;

	if (reload(daemon, &error)) {
		log_error("reload refused, and nothing changed: %s", error.text);
		return;
	}
	publisher_work(&daemon->publisher);
	malloc_trim(0);
	announce(daemon);
	log_info("reloaded");
}

int run_serve(const struct arguments *arguments, struct error *error)
{
	struct daemon daemon __cleanup(daemon_destroy) = {
		.arguments = arguments,
		.input = arguments->config,
		.publisher = PUBLISHER_INIT,
	};
	int signal = 0, err = check_operands(arguments, error);

	if (!daemon.input.file && !daemon.input.nr_triggers && !arguments->recording)
		daemon.input.file = CONFIG_DEFAULT_FILE;
	process_init(&daemon.process);
	err = err ?: start(&daemon, error);
	if (err)
		return err;
	/* Start-up frees megabytes of kernel types, which malloc would keep. */
	malloc_trim(0);
	announce(&daemon);

	while (signal != SIGINT && signal != SIGTERM) {
		signal = process_wait(&daemon.process, publisher_work(&daemon.publisher));
		if (signal == SIGHUP)
			on_hangup(&daemon);
	}
	return 0;
}
