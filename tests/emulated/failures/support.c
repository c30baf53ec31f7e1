// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "failures.h"

long must_succeed(long result, const char *call)
{
	if (result == -1)
		err(1, "%s", call);
	return result;
}

void create_file(const char *path)
{
	int fd = must(open(path, O_WRONLY | O_CREAT, 0644));

	must(write(fd, "contents\n", 9));
	must(close(fd));
}

void become_nobody(void)
{
	must(setuid(NOBODY));
}

struct sockaddr_in ipv4_address(in_addr_t host, in_port_t port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr = { htonl(host) } };
}

void isolate_network(void)
{
	struct ifreq link = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	struct sockaddr_in address = ipv4_address(LOCAL_ADDRESS, 0);
	struct ifreq alias = { .ifr_name = "lo:1" };
	int fd;

	must(unshare(CLONE_NEWNET));
	fd = must(socket(AF_INET, SOCK_DGRAM, 0));
	must(ioctl(fd, SIOCSIFFLAGS, &link));
	memcpy(&alias.ifr_addr, &address, sizeof(address));
	must(ioctl(fd, SIOCSIFADDR, &alias));
	must(close(fd));
}

int bound_socket(int type, in_port_t port)
{
	struct sockaddr_in address = ipv4_address(INADDR_ANY, port);
	int fd = must(socket(AF_INET, type, 0));

	must(bind(fd, (struct sockaddr *)&address, sizeof(address)));
	return fd;
}
