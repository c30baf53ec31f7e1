/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The open connections, and which must go. libmicrohttpd would let a trickling client stay for
 * ever, and stop accepting at its limit, so that a crowd of those could shut a scrape out. Here a
 * newcomer always gets in, and whoever has kept the server waiting longest makes room.
 */
#ifndef BRBED_HTTP_CLIENTS_H
#define BRBED_HTTP_CLIENTS_H

#include "base/base.h"

#define CLIENTS_MAX 256
/* Those that have been told to go stay until libmicrohttpd has noticed. */
#define CLIENTS_SLOTS (CLIENTS_MAX + 64)

enum client_state {
	CLIENT_ABSENT,
	CLIENT_NEW,    /* it has yet to send a whole request */
	CLIENT_QUEUED, /* it waits for the server */
	CLIENT_READING,
	CLIENT_IDLE, /* between requests */
	CLIENT_LEAVING,
};

struct client {
	int fd;
	enum client_state state;
	uint64_t since_ns;
	bool is_trusted; /* kept, since asking takes the monitor's time */
};

struct clients {
	bool use_tls;
	size_t count; /* without those that are leaving */
	uint64_t nr_dismissed;
	struct client all[CLIENTS_SLOTS];
};

struct client *clients_add(struct clients *clients, int fd);
void clients_remove(struct clients *clients, struct client *client);
void client_enter(struct client *client, enum client_state state);

/* Dismisses those whose time is up. Returns the milliseconds until the next one's is, or -1. */
int clients_expire(struct clients *clients);
/* Dismisses the one that has been reading its reply longest, unless it is the only one reading. */
bool clients_shed_reader(struct clients *clients);
size_t clients_reading(const struct clients *clients);

#endif /* BRBED_HTTP_CLIENTS_H */
