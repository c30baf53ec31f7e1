// SPDX-License-Identifier: GPL-2.0
/* Has the kernel drop UDP packets for two reasons: 20 at a closed port, 10 at a full socket. */
#include <arpa/inet.h>
#include <err.h>
#include <unistd.h>

#define NR_CLOSED 20
#define NR_FULL	  10

static void send_packets(const struct sockaddr_in *to, int count)
{
	static const char payload[4096];
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	for (int i = 0; i < count; i++)
		if (sendto(fd, payload, sizeof(payload), 0, (const struct sockaddr *)to,
			   sizeof(*to)) < 0)
			err(1, "sendto");
	close(fd);
}

int main(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int receiver = socket(AF_INET, SOCK_DGRAM, 0), smallest = 0;
	socklen_t size = sizeof(address);
	char byte;

	if (setsockopt(receiver, SOL_SOCKET, SO_RCVBUF, &smallest, sizeof(smallest)) ||
	    bind(receiver, (struct sockaddr *)&address, size) ||
	    getsockname(receiver, (struct sockaddr *)&address, &size))
		err(1, "cannot listen");
	/* The first fills the buffer, and is read so that closing drops nothing more. */
	send_packets(&address, 1 + NR_FULL);
	recv(receiver, &byte, 1, 0);
	close(receiver);
	send_packets(&address, NR_CLOSED);
	return 0;
}
