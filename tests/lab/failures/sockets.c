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

const struct failure socket_failures[] = {
	{ "bind_port_in_use", EADDRINUSE, listen_on_tcp, bind_port_in_use },
	{ "connect_stale_socket", ECONNREFUSED, leave_stale_socket, connect_stale_socket },
	{ "sendto_too_long", EMSGSIZE, listen_on_udp, sendto_too_long },
	{ "setsockopt_no_algorithm", ENOENT, become_nobody, setsockopt_no_algorithm },
	{},
};
