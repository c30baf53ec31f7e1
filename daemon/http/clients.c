// SPDX-License-Identifier: GPL-2.0
/* The open connections, and which must go. */
#include <sys/socket.h>

#include "base/text.h"
#include "http/clients.h"

#define REQUEST_SECONDS 10
#define REPLY_SECONDS	60

#define REFUSAL(code, title, detail)                                                 \
	"HTTP/1.1 " #code " " title "\r\nContent-Type: application/problem+json\r\n" \
	"Connection: close\r\n\r\n"                                                  \
	"{\"title\":\"" title "\",\"status\":" #code ",\"detail\":\"" detail "\"}\n"

/* libmicrohttpd can only reply to a whole request, so these go straight to the socket. */
static const char too_slow[] =
	REFUSAL(408, "Request Timeout",
		"a whole request must arrive within " NUMBER_TEXT(REQUEST_SECONDS) " seconds");
static const char too_many[] =
	REFUSAL(503, "Service Unavailable",
		"more than " NUMBER_TEXT(
			CLIENTS_MAX) " connections are open, and this one was the slowest");

static void dismiss(struct clients *clients, struct client *client, const char *refusal)
{
	/* Or the kernel would go on offering the rest of the reply. */
	const struct linger at_once = { .l_onoff = true };

	if (client->state == CLIENT_NEW && !clients->use_tls)
		send(client->fd, refusal, strlen(refusal), MSG_DONTWAIT | MSG_NOSIGNAL);
	if (client->state == CLIENT_READING)
		setsockopt(client->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
	shutdown(client->fd, SHUT_RDWR);
	clients->nr_dismissed += client->state != CLIENT_IDLE;
	clients->count--;
	client->state = CLIENT_LEAVING;
}

static bool keeps_server_waiting(const struct client *client)
{
	return client->state == CLIENT_NEW || client->state == CLIENT_READING ||
	       client->state == CLIENT_IDLE;
}

static bool is_reading(const struct client *client)
{
	return client->state == CLIENT_READING;
}

static struct client *find_oldest(struct clients *clients, bool (*counts)(const struct client *))
{
	struct client *oldest = NULL;

	for (struct client *client = clients->all; client < clients->all + CLIENTS_SLOTS; client++)
		if (counts(client) && (!oldest || client->since_ns < oldest->since_ns))
			oldest = client;
	return oldest;
}

/* Its caller keeps to CLIENTS_SLOTS, and most of them cannot be queued. */
struct client *clients_add(struct clients *clients, int fd)
{
	struct client *client = clients->all;

	if (clients->count == CLIENTS_MAX)
		dismiss(clients, find_oldest(clients, keeps_server_waiting), too_many);
	while (client->state != CLIENT_ABSENT)
		client++;
	*client = (struct client){ fd, CLIENT_NEW, monotonic_ns(), false };
	clients->count++;
	return client;
}

void clients_remove(struct clients *clients, struct client *client)
{
	clients->count -= client->state != CLIENT_LEAVING;
	client->state = CLIENT_ABSENT;
}

void client_enter(struct client *client, enum client_state state)
{
	if (client->state == CLIENT_LEAVING)
		return;
	client->state = state;
	client->since_ns = monotonic_ns();
}

int clients_expire(struct clients *clients)
{
	uint64_t now_ns = monotonic_ns(), next_ns = UINT64_MAX;

	for (struct client *client = clients->all; client < clients->all + CLIENTS_SLOTS;
	     client++) {
		uint64_t due_ns =
			client->since_ns +
			(is_reading(client) ? REPLY_SECONDS : REQUEST_SECONDS) * NS_PER_SEC;

		if (!keeps_server_waiting(client))
			continue;
		if (due_ns <= now_ns)
			dismiss(clients, client, too_slow);
		else
			next_ns = MIN(next_ns, due_ns);
	}
	return next_ns == UINT64_MAX ? -1 : (int)((next_ns - now_ns) / NS_PER_MS + 1);
}

size_t clients_reading(const struct clients *clients)
{
	size_t count = 0;

	for (size_t i = 0; i < CLIENTS_SLOTS; i++)
		count += is_reading(&clients->all[i]);
	return count;
}

bool clients_shed_reader(struct clients *clients)
{
	if (clients_reading(clients) < 2)
		return false;
	dismiss(clients, find_oldest(clients, is_reading), too_many);
	return true;
}
