// SPDX-License-Identifier: GPL-2.0
/* Every open of a file that naming needs. */
#include <elf.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/text.h"
#include "host/access.h"
#include "worker/worker.h"

static FILE *open_stream(enum question_kind kind, const char *path)
{
	FILE *file;
	int fd;

	if (!monitor_is_apart())
		return fopen(path, "re");
	fd = monitor_open(kind, 0, path);
	if (fd < 0) {
		errno = -fd;
		return NULL;
	}
	file = fdopen(fd, "r");
	if (!file)
		close(fd);
	return file;
}

FILE *open_system_stream(const char *path)
{
	return open_stream(ASK_SYSTEM_FILE, path);
}

FILE *open_named_stream(const char *path)
{
	return open_stream(ASK_NAMED, path);
}

/* Absolute links in a container must not lead out of it. */
static int look_up_in_root(uint32_t pid, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int root __cleanup(close) = -1;
	char link[64];
	int fd;

	snprintf(link, sizeof(link), "/proc/%u/root", pid);
	root = open(link, O_PATH | O_CLOEXEC);
	fd = root < 0 ? -1 : syscall(SYS_openat2, root, path, &how, sizeof(how));
	return fd < 0 ? -errno : fd;
}

static int look_up(const char *path)
{
	int fd = open(path, O_PATH | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

/* Reading some of these has effects, and sysfs gives them all a size. */
static bool is_kernel_interface(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) || system.f_type == PROC_SUPER_MAGIC ||
	       system.f_type == SYSFS_MAGIC || system.f_type == DEBUGFS_MAGIC;
}

static int open_checked(uint32_t pid, const char *path)
{
	int handle __cleanup(close) = pid ? look_up_in_root(pid, path) : look_up(path);
	struct stat status;
	char link[64];
	int fd;

	if (handle < 0)
		return handle;
	if (fstat(handle, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -ENODEV;
	if (!status.st_size || is_kernel_interface(handle))
		return -ENOEXEC;
	if ((uint64_t)status.st_size > FILE_MAX_BYTES)
		return -EFBIG;

	/* Through the handle, so that it is still the file that was checked. */
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int open_regular(uint32_t pid, const char *path)
{
	int fd = pid && monitor_is_apart() ? -EACCES : open_checked(pid, path);

	return fd == -EACCES && monitor_is_apart() ? monitor_open(ASK_ELF, pid, path) : fd;
}

/* A loader maps a whole image and then shortens that mapping, which the kernel does not report. */
static int open_shortened(uint32_t pid, uint64_t start)
{
	DIR *folder __cleanup(closedir) = NULL;
	const struct dirent *entry;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/proc/%u/map_files/", pid);
	folder = opendir(path);
	while (folder && (entry = readdir(folder))) {
		if (strtoull(entry->d_name, NULL, 16) == start) {
			text_append(path, sizeof(path), "%s", entry->d_name);
			return open_regular(0, path);
		}
	}
	return -ENOENT;
}

static int open_through(uint32_t tid, uint64_t start, uint64_t end)
{
	char path[96];
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid, start, end);
	fd = open_regular(0, path);
	return fd == -ENOENT ? open_shortened(tid, start) : fd;
}

/* Another thread of the process, or 0. One whose first thread has ended shows its mappings only so. */
static uint32_t other_thread(uint32_t pid)
{
	DIR *folder __cleanup(closedir) = NULL;
	const struct dirent *entry;
	char path[32];
	uint64_t tid;

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	folder = opendir(path);
	while (folder && (entry = readdir(folder)))
		if (!text_to_number(entry->d_name, INT32_MAX, &tid) && tid != pid)
			return tid;
	return 0;
}

int open_mapped(uint32_t pid, uint64_t start, uint64_t end)
{
	uint32_t tid;
	int fd;

	if (monitor_is_apart())
		return monitor_ask(
			&(struct question){ ASK_MAPPED_ELF, pid, .start = start, .end = end }, NULL,
			0, NULL);
	fd = open_through(pid, start, end);
	tid = fd == -ENOENT || fd == -ESRCH ? other_thread(pid) : 0;
	return tid ? open_through(tid, start, end) : fd;
}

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
