/* SPDX-License-Identifier: GPL-2.0 */
/* A finished exchange as libmicrohttpd's response, with its headers. */
#ifndef BRBED_HTTP_RESPONSE_H
#define BRBED_HTTP_RESPONSE_H

#include <microhttpd.h>

#include "http/exchange.h"

/* Takes the body out of @exchange, and counts its size in *@held until the response is freed. */
struct MHD_Response *response_new(struct exchange *exchange, size_t *held);

#endif /* BRBED_HTTP_RESPONSE_H */
