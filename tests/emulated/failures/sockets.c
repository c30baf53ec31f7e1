// SPDX-License-Identifier: GPL-2.0
/* Socket calls. */
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "failures.h"

#define PORT		 7000
#define LONGEST_DATAGRAM 65507

static const struct sockaddr_un live_path = { AF_UNIX, "live" }, stale_path = { AF_UNIX, "stale" };
static int server;

static void listen_on_tcp(void)
{
	isolate_network();
	server = bound_socket(SOCK_STREAM, PORT);
	must(listen(server, 1));
}

static long bind_port_in_use(bool bad)
{
	struct sockaddr_in address = ipv4_address(INADDR_ANY, bad ? PORT : PORT + 1);
	int fd = must(socket(AF_INET, SOCK_STREAM, 0));
	long result = bind(fd, (struct sockaddr *)&address, sizeof(address));

	must(close(fd));
	return result;
}

static int listen_on_path(const struct sockaddr_un *path)
{
	int fd = must(socket(AF_UNIX, SOCK_STREAM, 0));

	must(bind(fd, (const struct sockaddr *)path, sizeof(*path)));
	must(listen(fd, 1));
	return fd;
}

static void leave_stale_socket(void)
{
	server = listen_on_path(&live_path);
	must(close(listen_on_path(&stale_path)));
}

static long connect_stale_socket(bool bad)
{
	const struct sockaddr_un *path = bad ? &stale_path : &live_path;
	int fd = must(socket(AF_UNIX, SOCK_STREAM, 0));
	long result = connect(fd, (const struct sockaddr *)path, sizeof(*path));

	if (!result)
		must(close(must(accept(server, NULL, NULL))));
	must(close(fd));
	return result;
}

static void listen_on_udp(void)
{
	isolate_network();
	server = bound_socket(SOCK_DGRAM, PORT);
}

static long sendto_too_long(bool bad)
{
	struct sockaddr_in to = ipv4_address(INADDR_LOOPBACK, PORT);
	static char payload[LONGEST_DATAGRAM + 1];
	long result = sendto(server, payload, bad ? sizeof(payload) : LONGEST_DATAGRAM, 0,
			     (struct sockaddr *)&to, sizeof(to));

	if (result >= 0)
		must(recv(server, payload, sizeof(payload), 0));
	return result;
}

/* Not as root, for whom Linux would run modprobe. */
static long setsockopt_no_algorithm(bool bad)
{
	const char *name = bad ? "bbr" : "reno";
	int fd = must(socket(AF_INET, SOCK_STREAM, 0));
	long result = setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, name, strlen(name));

	must(close(fd));
	return result;
}

static long socket_raw_unprivileged(bool bad)
{
	int fd = socket(AF_INET, bad ? SOCK_RAW : SOCK_DGRAM, IPPROTO_UDP);

	if (fd >= 0)
		must(close(fd));
	return fd;
}

static long accept_not_listening(bool bad)
{
	struct sockaddr_in to = ipv4_address(INADDR_LOOPBACK, PORT);
	int fd = bound_socket(SOCK_STREAM, 0), accepted;

	if (!bad)
		must(connect(fd, (struct sockaddr *)&to, sizeof(to)));
	accepted = accept4(bad ? fd : server, NULL, NULL, SOCK_CLOEXEC);
	if (accepted >= 0)
		must(close(accepted));
	must(close(fd));
	return accepted;
}

static long send_descriptor(int through, int fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fd))] = {};
	struct iovec byte = { "x", 1 };
	struct msghdr message = { .msg_iov = &byte,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);

	header->cmsg_len = CMSG_LEN(sizeof(fd));
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	return sendmsg(through, &message, 0);
}

static long sendmsg_closed_descriptor(bool bad)
{
	int ends[2], fd;
	long result;

	must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	fd = must(socket(AF_INET, SOCK_DGRAM, 0));
	if (bad)
		must(close(fd));
	result = send_descriptor(ends[0], fd);
	if (!bad)
		must(close(fd));
	must(close(ends[0]));
	must(close(ends[1]));
	return result;
}

const struct failure socket_failures[] = {
	{ "bind_port_in_use", EADDRINUSE, listen_on_tcp, bind_port_in_use },
	{ "connect_stale_socket", ECONNREFUSED, leave_stale_socket, connect_stale_socket },
	{ "sendto_too_long", EMSGSIZE, listen_on_udp, sendto_too_long },
	{ "setsockopt_no_algorithm", ENOENT, become_nobody, setsockopt_no_algorithm },
	{ "socket_raw_unprivileged", EPERM, become_nobody, socket_raw_unprivileged },
	{ "accept_not_listening", EINVAL, listen_on_tcp, accept_not_listening },
	{ "sendmsg_closed_descriptor", EBADF, NULL, sendmsg_closed_descriptor },
	{},
};
