// SPDX-License-Identifier: GPL-2.0
/* Between the path of a version 2 cgroup and its id, which is its folder's inode number. */
#include <fts.h>
#include <limits.h>
#include <mntent.h>
#include <sys/stat.h>

#include "base/text.h"
#include "host/host.h"

static int find_mount(char root[PATH_MAX])
{
	FILE *mounts __cleanup(fclose) = fopen("/proc/self/mounts", "re");
	char line[2 * PATH_MAX];
	struct mntent mount;

	while (mounts && getmntent_r(mounts, &mount, line, sizeof(line)))
		if (!strcmp(mount.mnt_type, "cgroup2"))
			return text_copy(root, PATH_MAX, mount.mnt_dir);
	return -ENOENT;
}

int cgroup_id(const char *path, uint64_t *id, struct error *error)
{
	char root[PATH_MAX], folder[2 * PATH_MAX];
	struct stat info;

	if (find_mount(root))
		return error_set(error, -ENOENT, "no version 2 cgroup file system is mounted");
	if (text_starts_with(path, root))
		path += strlen(root);
	snprintf(folder, sizeof(folder), "%s/%s", root, path + strspn(path, "/"));
	if (stat(folder, &info) || !S_ISDIR(info.st_mode))
		return error_set(
			error, -ENOENT,
			"there is no cgroup %.1000s; give its path as /proc/PID/cgroup does, such as /system.slice/ssh.service",
			folder);
	*id = info.st_ino;
	return 0;
}

int cgroup_path(uint64_t id, char *path, size_t size)
{
	char root[PATH_MAX], *roots[] = { root, NULL };
	int err = find_mount(root);
	FTSENT *entry;
	FTS *tree;

	tree = err ? NULL :
		     fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV | FTS_NOSTAT, NULL);
	if (!tree)
		return -ENOENT;
	while ((entry = fts_read(tree)))
		if (entry->fts_info == FTS_D && entry->fts_ino == id)
			break;
	if (entry)
		text_printable(path, size, entry->fts_level ? entry->fts_path + strlen(root) : "/",
			       size);
	fts_close(tree);
	return entry ? 0 : -ENOENT;
}
