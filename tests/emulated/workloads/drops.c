// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: drops CLOSED FULL
 * Sends CLOSED datagrams to a port that nobody listens on, and has FULL more dropped by a socket
 * whose buffer is full. All of it on loopback.
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* The kernel raises a receive buffer to its minimum, which one such datagram overfills. */
#define PAYLOAD_SIZE 8000

static int bind_loopback(struct sockaddr_in *address)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0), smallest = 1;
	socklen_t size = sizeof(*address);

	*address = (struct sockaddr_in){ .sin_family = AF_INET,
					 .sin_addr = { htonl(INADDR_LOOPBACK) } };
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &smallest, sizeof(smallest)) ||
	    bind(fd, (struct sockaddr *)address, size) ||
	    getsockname(fd, (struct sockaddr *)address, &size))
		err(1, "bind");
	return fd;
}

static void send_many(int fd, const struct sockaddr_in *to, long count, size_t size)
{
	static const char payload[PAYLOAD_SIZE];

	while (count-- > 0)
		if (sendto(fd, payload, size, 0, (const struct sockaddr *)to, sizeof(*to)) < 0)
			err(1, "sendto");
}

int main(int argc, char **argv)
{
	struct sockaddr_in own, closed, full;
	int sender, receiver;
	char byte;

	if (argc != 3)
		errx(2, "usage: drops CLOSED FULL");
	sender = bind_loopback(&own);
	receiver = bind_loopback(&full);
	close(bind_loopback(&closed));

	send_many(sender, &closed, strtol(argv[1], NULL, 10), 1);
	send_many(sender, &full, 1 + strtol(argv[2], NULL, 10), PAYLOAD_SIZE);
	/* Or closing the socket would drop the one that got in. */
	return recv(receiver, &byte, 1, 0) < 0;
}
