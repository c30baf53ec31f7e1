/* SPDX-License-Identifier: GPL-2.0 */
/* A reply's bytes: written through a stream that has a ceiling, and gzipped if that was asked for. */
#ifndef BRBED_HTTP_BODY_H
#define BRBED_HTTP_BODY_H

#include "base/array.h"

struct body {
	ARRAY(char) bytes;
	size_t limit;
	int err;
};

/* Returns NULL for want of memory. */
FILE *body_open(struct body *body, size_t limit);
/* Returns -EFBIG if a write passed the limit, or -ENOMEM, and then leaves @body empty. */
int body_close(struct body *body, FILE *stream);
/* Leaves @body as it was if it fails. */
int body_gzip(struct body *body);
void body_destroy(struct body *body);

/* Reads an Accept-Encoding header, which may be NULL. */
bool accepts_gzip(const char *header);

#endif /* BRBED_HTTP_BODY_H */
