// SPDX-License-Identifier: GPL-2.0
/* Every open of a file that naming needs. */
#include <elf.h>
#include <limits.h>

#include "symbolise/files.h"

FILE *open_system_stream(const char *path)
{
	return fopen(path, "re");
}

void running_build_id(const char *module, struct object *object)
{
	FILE *file __cleanup(fclose) = NULL;
	char path[PATH_MAX] = "/sys/kernel/notes";
	char body[4096];
	Elf64_Nhdr note;

	if (module)
		snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", module);
	file = open_system_stream(path);

	while (file && fread(&note, sizeof(note), 1, file)) {
		size_t size = roundup((size_t)note.n_namesz, 4) + roundup((size_t)note.n_descsz, 4);

		if (size > sizeof(body) || fread(body, 1, size, file) != size)
			return;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(body, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU))) {
			object->build_id_size = MIN(note.n_descsz, BUILD_ID_MAX_SIZE);
			memcpy(object->build_id, body + note.n_namesz, object->build_id_size);
			return;
		}
	}
}
