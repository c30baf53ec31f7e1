// SPDX-License-Identifier: GPL-2.0
/* A reply's bytes. */
#include <zlib.h>

#include "http/exchange.h"

#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define GZIP_MEM_LEVEL	 8
#define GZIP_STEP	 (64 * 1024)

static ssize_t append(void *context, const char *bytes, size_t size)
{
	struct body *body = context;

	if (!body->err)
		body->err = size > body->limit - body->bytes.count ?
				    -EFBIG :
				    array_reserve(&body->bytes, size);
	if (body->err)
		return 0;
	memcpy(body->bytes.items + body->bytes.count, bytes, size);
	body->bytes.count += size;
	return size;
}

FILE *body_open(struct body *body, size_t limit)
{
	*body = (struct body){ .limit = limit };
	return fopencookie(body, "w", (cookie_io_functions_t){ .write = append });
}

int body_close(struct body *body, FILE *stream)
{
	int err;

	fclose(stream);
	err = body->err;
	if (err)
		body_destroy(body);
	return err;
}

static int deflate_all(z_stream *stream, struct body *packed)
{
	int result = Z_OK;

	while (result == Z_OK && !array_reserve(&packed->bytes, GZIP_STEP)) {
		stream->next_out = (Bytef *)packed->bytes.items + packed->bytes.count;
		stream->avail_out = GZIP_STEP;
		result = deflate(stream, Z_FINISH);
		packed->bytes.count = stream->total_out;
	}
	return result == Z_STREAM_END ? 0 : -ENOMEM;
}

int body_gzip(struct body *body)
{
	z_stream stream = { .next_in = (Bytef *)body->bytes.items, .avail_in = body->bytes.count };
	struct body packed = {};
	int err;

	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return -ENOMEM;
	err = deflate_all(&stream, &packed);
	deflateEnd(&stream);
	body_destroy(err ? &packed : body);
	if (!err)
		*body = packed;
	return err;
}

void body_destroy(struct body *body)
{
	free(body->bytes.items);
	*body = (struct body){};
}

/* Whether what follows a coding, up to the next comma, is other than ";q=0". */
static bool is_welcome(const char *rest)
{
	rest += strspn(rest, " \t;");
	return strncasecmp(rest, "q=", strlen("q=")) != 0 || strtod(rest + strlen("q="), NULL) > 0;
}

bool accepts_gzip(const char *header)
{
	bool takes_any = false;

	for (const char *at = header; at && *at; at = strchrnul(at, ',')) {
		size_t length;

		at += strspn(at, ", \t");
		length = strcspn(at, ",; \t");
		if (length == strlen("gzip") && !strncasecmp(at, "gzip", length))
			return is_welcome(at + length);
		if (length == 1 && *at == '*')
			takes_any = is_welcome(at + length);
	}
	return takes_any;
}
