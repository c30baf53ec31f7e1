/* SPDX-License-Identifier: GPL-2.0 */
/* Bytes and descriptors over a unix socket. */
#ifndef BRBED_BASE_SOCKETS_H
#define BRBED_BASE_SOCKETS_H

#include "base/base.h"

/* One sendmsg(), which passes @fd along unless it is negative. */
ssize_t socket_send(int socket, const void *bytes, size_t size, int fd, int flags);
/*
 * One recvmsg(). Sets @fd if a descriptor came, or to -EMFILE if there was no room for it. With an
 * @fd of NULL, the kernel discards any.
 */
ssize_t socket_receive(int socket, void *bytes, size_t size, int *fd);

/* The same for all of @size bytes of a stream. Its end is -EPIPE. */
int stream_send(int socket, const void *bytes, size_t size, int fd);
int stream_receive(int socket, void *bytes, size_t size, int *fd);

#endif /* BRBED_BASE_SOCKETS_H */
