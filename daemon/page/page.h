/* SPDX-License-Identifier: GPL-2.0 */
/* The web page's files and the API's description, which are part of the binary. They hold nothing about the host. */
#ifndef BRBED_PAGE_PAGE_H
#define BRBED_PAGE_PAGE_H

#include <stddef.h>

#define OPENAPI_PATH "/api/v1/openapi.json"

struct page_file {
	const char *content_type;
	const char *bytes;
	size_t size;
};

/* @path is a URL's, such as "/" or "/assets/main.js". Returns NULL if the page has no such file. */
const struct page_file *page_find(const char *path);

#endif /* BRBED_PAGE_PAGE_H */
