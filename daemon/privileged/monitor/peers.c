// SPDX-License-Identifier: GPL-2.0
/* Who is at the other end of a connection. */
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>

#include "base/sockets.h"
#include "base/text.h"
#include "privileged/monitor/protocol.h"

struct lookup {
	struct nlmsghdr header;
	struct inet_diag_req_v2 body;
};

struct lookup_result {
	struct nlmsghdr header;
	struct inet_diag_msg body;
};

static void copy_end(const union socket_address *end, __be16 *port, __be32 *address)
{
	if (end->any.sa_family == AF_INET) {
		*port = end->v4.sin_port;
		*address = end->v4.sin_addr.s_addr;
	} else {
		*port = end->v6.sin6_port;
		memcpy(address, &end->v6.sin6_addr, sizeof(end->v6.sin6_addr));
	}
}

static struct lookup lookup_of_peer(const struct socket_ends *ends)
{
	struct lookup lookup = {
		.header = { sizeof(lookup), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0 },
		.body.sdiag_family = ends->peer.any.sa_family,
		.body.sdiag_protocol = IPPROTO_TCP,
		.body.id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE },
	};
	struct inet_diag_sockid *id = &lookup.body.id;

	copy_end(&ends->peer, &id->idiag_sport, id->idiag_src);
	copy_end(&ends->own, &id->idiag_dport, id->idiag_dst);
	return lookup;
}

int tcp_peer_user(const struct socket_ends *ends, uid_t *user)
{
	int fd __cleanup(close) =
		socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
	struct lookup lookup = lookup_of_peer(ends);
	struct lookup_result found = {};
	ssize_t size = fd < 0 ? -errno : socket_send(fd, &lookup, sizeof(lookup), -1, 0);

	if (size >= 0)
		size = socket_receive(fd, &found, sizeof(found), NULL);
	if (size < 0)
		return size;
	/*
	 * With no such connection, the kernel gives whatever listens on that port. And a socket that
	 * has been closed has no inode, and can pass for root's.
	 */
	if (found.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
	    found.body.idiag_state == TCP_LISTEN || !found.body.idiag_inode)
		return -ENOENT;
	*user = found.body.idiag_uid;
	return 0;
}

static bool variable_names(const char *variable, uid_t user)
{
	uint64_t named;

	return !text_to_number(getenv(variable) ?: "", UINT32_MAX, &named) && named == user;
}

bool user_is_owner(uid_t user)
{
	return !user || user == getuid() || variable_names("SUDO_UID", user) ||
	       variable_names("PKEXEC_UID", user);
}
