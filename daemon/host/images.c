// SPDX-License-Identifier: GPL-2.0
/* The images that the kernel has loaded: itself, its modules and the vDSO. */
#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "host/access.h"

static const Elf64_Ehdr *vdso_image(void)
{
	return (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
}

int open_vdso(void)
{
	const Elf64_Ehdr *image = vdso_image();
	int fd __cleanup(close) = -1;
	ssize_t size;

	if (!image)
		return -ENOENT;
	size = image->e_shoff + image->e_shnum * image->e_shentsize;
	fd = memfd_create("vdso", MFD_CLOEXEC);
	if (fd < 0)
		return -errno;
	return write(fd, image, size) == size ? take_fd(&fd) : -EIO;
}

/* Only for notes that the kernel wrote. Takes @file, which may be NULL. */
static void read_build_id(FILE *notes, struct object *object)
{
	FILE *file __cleanup(fclose) = notes;
	char body[4096];
	Elf64_Nhdr note;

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

void running_build_id(const char *module, struct object *object)
{
	char path[PATH_MAX] = "/sys/kernel/notes";

	if (module)
		snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", module);
	read_build_id(fopen(path, "re"), object);
}

struct object running_vdso(void)
{
	struct object vdso = { .kind = OBJECT_VDSO, .name = "[vdso]" };
	const Elf64_Ehdr *image = vdso_image();

	for (size_t i = 0; image && i < image->e_phnum; i++) {
		const Elf64_Phdr *segment =
			(const Elf64_Phdr *)((char *)image + image->e_phoff) + i;

		if (segment->p_type == PT_NOTE)
			read_build_id(
				fmemopen((char *)image + segment->p_offset, segment->p_filesz, "r"),
				&vdso);
	}
	return vdso;
}
