// SPDX-License-Identifier: GPL-2.0
/* Bytes and descriptors over a unix socket. */
#include <sys/socket.h>

#include "base/sockets.h"

union one_descriptor {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

ssize_t socket_send(int socket, const void *bytes, size_t size, int fd, int flags)
{
	union one_descriptor control = {};
	struct iovec body = { (void *)bytes, size };
	struct msghdr header = { .msg_iov = &body, .msg_iovlen = 1 };
	ssize_t sent;

	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		header.msg_control = &control;
		header.msg_controllen = sizeof(control);
	}
	sent = TEMP_FAILURE_RETRY(sendmsg(socket, &header, flags | MSG_NOSIGNAL));
	return sent < 0 ? -errno : sent;
}

ssize_t socket_receive(int socket, void *bytes, size_t size, int *fd)
{
	union one_descriptor control = {};
	struct iovec body = { bytes, size };
	struct msghdr header = {
		.msg_iov = &body,
		.msg_iovlen = 1,
		.msg_control = fd ? &control : NULL,
		.msg_controllen = fd ? CMSG_LEN(sizeof(*fd)) : 0,
	};
	ssize_t received = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));

	if (received < 0)
		return -errno;
	if (fd && header.msg_controllen)
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	else if (fd && header.msg_flags & MSG_CTRUNC)
		*fd = -EMFILE;
	return received;
}

int stream_send(int socket, const void *bytes, size_t size, int fd)
{
	for (size_t done = 0; done < size; fd = -1) {
		ssize_t sent = socket_send(socket, (const char *)bytes + done, size - done, fd, 0);

		if (sent < 0)
			return sent;
		done += sent;
	}
	return 0;
}

int stream_receive(int socket, void *bytes, size_t size, int *fd)
{
	for (size_t done = 0; done < size; fd = NULL) {
		ssize_t received = socket_receive(socket, (char *)bytes + done, size - done, fd);

		if (received <= 0)
			return received ?: -EPIPE;
		done += received;
	}
	return 0;
}
