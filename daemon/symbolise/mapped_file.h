/* SPDX-License-Identifier: GPL-2.0 */
/* Opens the file that a process has mapped. Each gives -ESTALE if its contents may have changed. */
#ifndef BRBED_MAPPED_FILE_H
#define BRBED_MAPPED_FILE_H

#include "normalise/mappings.h"

/* The build ID is the caller's to check. These go by the inode and its times, where there is none. */
int mapped_file_check(int fd, const struct object *object);
int open_by_mapping(const struct sighting *sighting, const struct object *object);
int open_by_path(const struct sighting *sighting, const struct object *object);

/* Whether the object's path leads to @fd, in brbed's own root. */
bool is_at_its_path(int fd, const struct object *object);
/* Whether the sighting's process still maps @fd there. */
bool is_still_mapped(int fd, const struct sighting *sighting);

#endif /* BRBED_MAPPED_FILE_H */
