// SPDX-License-Identifier: GPL-2.0
/* Usage: sockets N. Asks N times each for a socket that exists and for two kinds that do not. */
#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static __attribute__((noinline)) int try_socket(int type, int protocol)
{
	int fd = socket(AF_INET, type, protocol);

	return fd < 0 ? -errno : close(fd);
}

int main(int argc, char **argv)
{
	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 1; left > 0; left--)
		if (try_socket(SOCK_DGRAM, IPPROTO_UDP) ||
		    try_socket(SOCK_DGRAM, IPPROTO_TCP) != -EPROTONOSUPPORT ||
		    try_socket(SOCK_DGRAM, IPPROTO_MAX + 1000) != -EINVAL)
			return 1;
	return 0;
}
