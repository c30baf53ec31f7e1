/* SPDX-License-Identifier: GPL-2.0 */
/* Who is at the other end of a connection. */
#ifndef BRBED_PEERS_H
#define BRBED_PEERS_H

#include <netinet/in.h>

#include "base/base.h"

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct socket_ends {
	union socket_address own;
	union socket_address peer;
};

/* Asks the kernel, which only the monitor may. -ENOENT unless a local process holds that end. */
int tcp_peer_user(const struct socket_ends *ends, uid_t *user);

/* Root, or whoever started brbed, also through sudo or pkexec. For the monitor. */
bool user_is_owner(uid_t user);

#endif /* BRBED_PEERS_H */
