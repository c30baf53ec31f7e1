// SPDX-License-Identifier: GPL-2.0
/* The HTTP thread: who may ask, and the passing of requests and replies. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <microhttpd.h>

#include "base/text.h"
#include "page/page.h"
#include "render/json.h"
#include "serve/http.h"
#include "serve/routes.h"
#include "symbolise/files.h"

#define MAX_CONNECTIONS 256U
#define IDLE_SECONDS	10U
#define MAX_SECRET_SIZE (64 * 1024)
/* Only the page's own files may run or be fetched, and no string may become markup. */
#define CONTENT_POLICY                                                                      \
	"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "         \
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
	"require-trusted-types-for 'script'; trusted-types 'none'"

struct http {
	struct MHD_Daemon *daemon;
	struct shelf *shelf;
	bool on_loopback;
	char *certificate;
	char *key;
	char *token_file;
	const char *token; /* within token_file */
};

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* A web page can point a name of its own at 127.0.0.1, and then read what it finds there. */
static bool is_local_host(const char *host)
{
	char name[INET6_ADDRSTRLEN];
	struct in_addr address;

	if (!host || *host == '[')
		return !host || text_starts_with(host, "[::1]");
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(host, ":"), host);
	return !strcasecmp(name, "localhost") ||
	       (inet_pton(AF_INET, name, &address) == 1 && text_starts_with(name, "127."));
}

/* Takes the same time wherever the first wrong byte is. */
static bool has_token(const char *authorization, const char *token)
{
	unsigned char difference = 0;

	if (!authorization || strncasecmp(authorization, "Bearer ", strlen("Bearer ")) != 0)
		return false;
	authorization += strlen("Bearer ");
	if (strlen(authorization) != strlen(token))
		return false;
	for (size_t i = 0; token[i]; i++)
		difference |= authorization[i] ^ token[i];
	return !difference;
}

static unsigned int admit(const struct http *http, struct MHD_Connection *connection,
			  const char *url, const char *method, struct error *problem)
{
	if (http->on_loopback && !is_local_host(header(connection, MHD_HTTP_HEADER_HOST)))
		return error_set(
			problem, MHD_HTTP_FORBIDDEN,
			"on loopback the Host header must be localhost or a loopback address");
	/* A browser cannot send a token until the page has asked its user for one. */
	if (http->token && !page_find(url) &&
	    !has_token(header(connection, MHD_HTTP_HEADER_AUTHORIZATION), http->token))
		return error_set(
			problem, MHD_HTTP_UNAUTHORIZED,
			"send the header Authorization: Bearer TOKEN, with the token of token_file");
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return error_set(problem, MHD_HTTP_METHOD_NOT_ALLOWED,
				 "only GET and HEAD are served");
	return MHD_HTTP_OK;
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind __maybe_unused,
				     const char *key, const char *value)
{
	struct request *request = context;

	if (request->nr_parameters == REQUEST_MAX_PARAMETERS)
		return MHD_NO;
	request->parameters[request->nr_parameters].key = key;
	request->parameters[request->nr_parameters++].value = value ?: "";
	return MHD_YES;
}

static unsigned int answer(struct http *http, struct MHD_Connection *connection, const char *url,
			   struct reply *reply)
{
	struct request request = { .path = url };
	struct edition edition;
	unsigned int status;

	if (MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &request) >
	    REQUEST_MAX_PARAMETERS)
		return error_set(&reply->problem, MHD_HTTP_BAD_REQUEST, "more than %d parameters",
				 REQUEST_MAX_PARAMETERS);
	edition_borrow(http->shelf, &edition);
	status = route(&edition, &request, reply);
	edition_return(http->shelf, &edition);
	return status;
}

static void add_headers(struct MHD_Response *response, unsigned int status,
			const struct reply *reply)
{
	char warning[sizeof(struct error)];

	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply->content_type);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	MHD_add_response_header(response, "Content-Security-Policy", CONTENT_POLICY);
	MHD_add_response_header(response, "Cross-Origin-Resource-Policy", "same-origin");
	MHD_add_response_header(response, "Referrer-Policy", "no-referrer");
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	if (status == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
	if (*text_printable(warning, sizeof(warning), reply->warning.text, sizeof(warning)))
		MHD_add_response_header(response, "Brbed-Warning", warning);
}

static enum MHD_Result respond(struct http *http, struct MHD_Connection *connection,
			       const char *url, const char *method)
{
	struct MHD_Response *response;
	struct reply reply = {};
	enum MHD_Result result;
	unsigned int status;
	char *body = NULL;
	size_t size;

	reply.body = open_memstream(&body, &size);
	if (!reply.body)
		return MHD_NO;
	status = admit(http, connection, url, method, &reply.problem);
	if (status == MHD_HTTP_OK)
		status = answer(http, connection, url, &reply);
	if (status != MHD_HTTP_OK) {
		rewind(reply.body);
		reply.content_type = "application/problem+json";
		json_problem(reply.body, status, MHD_get_reason_phrase_for(status),
			     reply.problem.text);
	}
	if (memstream_close(reply.body, &body))
		return MHD_NO;
	response = MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE);
	if (!response) {
		free(body);
		return MHD_NO;
	}
	add_headers(response, status, &reply);
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
				  const char *method, const char *version __maybe_unused,
				  const char *upload __maybe_unused,
				  size_t *upload_size __maybe_unused, void **state)
{
	bool has_body = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH) ||
			header(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING);

	/* A reply to the first call closes the connection, which is right only to refuse a body. */
	if (!*state && !has_body) {
		*state = connection;
		return MHD_YES;
	}
	return respond(context, connection, url, method);
}

/* Leaves @text NULL if there is no @path. */
static int read_secret(const char *key, const char *path, char **text, struct error *error)
{
	FILE *file __cleanup(fclose) = *path ? open_named_stream(path) : NULL;
	size_t size;

	if (!*path)
		return 0;
	if (!file)
		return error_set(error, -EIO, "%s: cannot read %s: %m", key, path);
	*text = calloc(1, MAX_SECRET_SIZE + 1);
	if (!*text)
		return error_no_memory(error);
	size = fread(*text, 1, MAX_SECRET_SIZE, file);
	if (size == MAX_SECRET_SIZE || !(*text)[strspn(*text, " \t\r\n")])
		return error_set(error, -EIO, "%s: %s must hold some text, and less than %d KiB",
				 key, path, MAX_SECRET_SIZE / 1024);
	return 0;
}

static int read_secrets(struct http *http, const struct server_config *config, struct error *error)
{
	int err = read_secret("tls_cert", config->tls_cert, &http->certificate, error);

	if (!err)
		err = read_secret("tls_key", config->tls_key, &http->key, error);
	if (!err)
		err = read_secret("token_file", config->token_file, &http->token_file, error);
	if (!err && http->token_file)
		http->token = text_trim(http->token_file);
	return err;
}

static struct MHD_Daemon *start_daemon(struct http *http, int fd)
{
	struct MHD_OptionItem tls[] = {
		{ http->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, http->key },
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, http->certificate },
		{ MHD_OPTION_END, 0, NULL },
	};
	/* Without MHD_USE_ITC, stopping would shut the socket down under the successor. */
	unsigned int flags =
		MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC | (http->key ? MHD_USE_TLS : 0);

	return MHD_start_daemon(flags, 0, NULL, NULL, on_request, http, MHD_OPTION_LISTEN_SOCKET,
				fd, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
				MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_ARRAY, tls,
				MHD_OPTION_END);
}

int http_start(const struct listener *listener, const struct server_config *config,
	       struct shelf *shelf, struct http **result, struct error *error)
{
	struct http *http __cleanup(http_stop) = calloc(1, sizeof(*http));
	int err, fd;

	if (!http)
		return error_no_memory(error);
	http->shelf = shelf;
	http->on_loopback = listener->reach == REACH_LOOPBACK;
	err = read_secrets(http, config, error);
	if (err)
		return err;
	fd = fcntl(listener->fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0 || fcntl(fd, F_SETFL, O_NONBLOCK))
		return error_set(error, -EIO, "cannot share the listening socket: %m");
	http->daemon = start_daemon(http, fd);
	if (!http->daemon)
		return error_set(
			error, -EIO, "cannot start the HTTP server%s",
			http->key ? "; tls_cert and tls_key must be a matching pair of PEM files" :
				    "");
	*result = take_ptr(http);
	return 0;
}

void http_stop(struct http *http)
{
	if (!http)
		return;
	if (http->daemon)
		MHD_stop_daemon(http->daemon);
	free(http->certificate);
	free(http->key);
	free(http->token_file);
	free(http);
}
