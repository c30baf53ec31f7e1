/* SPDX-License-Identifier: GPL-2.0 */
/* openapi.json, which is part of the binary. */
#ifndef BRBED_HTTP_OPENAPI_H
#define BRBED_HTTP_OPENAPI_H

#include "page/page.h"

#define OPENAPI_PATH "/api/v1/openapi.json"

extern const struct page_file openapi_file __attribute__((visibility("hidden")));

#endif /* BRBED_HTTP_OPENAPI_H */
