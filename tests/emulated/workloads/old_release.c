// SPDX-License-Identifier: GPL-2.0
/* For LD_PRELOAD: makes uname() give $RELEASE, since the lab has only kernels that are safe. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int uname(struct utsname *name)
{
	int result = syscall(SYS_uname, name);

	snprintf(name->release, sizeof(name->release), "%s", getenv("RELEASE"));
	return result;
}
