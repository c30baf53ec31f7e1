// SPDX-License-Identifier: GPL-2.0
/*
 * Calls submit() with a known mix of good and bad requests. Each condition that the tests name is
 * marked in a comment. The compiler is free to lay them out as it likes.
 */
#include <errno.h>

#define ROUNDS	100
#define OWNER	7
#define HIGHEST 1000

// NOLINTNEXTLINE(clang-diagnostic-unknown-attributes): GCC builds this
#define opaque __attribute__((noipa))

struct request {
	int flags;
	int size;
	int user;
	int work;
};

static volatile int sink;

opaque static void unlock(int times)
{
	for (int i = 0; i < times; i++)
		sink = i;
}

opaque static int check(const struct request *request)
{
	if (request->flags & 0x40) /* flags */
		return -EINVAL;
	unlock(1);
	if (request->size > HIGHEST) /* size */
		return -EINVAL;
	unlock(1);
	return 0;
}

opaque static int admit(const struct request *request)
{
	int err = check(request);

	if (err) /* inner caller */
		return err;
	err = -EPERM;
	if (request->user != OWNER) /* user */
		goto out;
	unlock(1);
	err = 0;
out:
	unlock(2);
	if (request->size == 1) /* clean-up */
		unlock(1);
	return err;
}

opaque int submit(const struct request *request)
{
	int err = admit(request);

	if (err) /* outer caller */
		return err;
	unlock(request->work);
	return 0;
}

/* With any argument, the good requests run long enough to fill the recorder. */
int main(int argc, char **argv __attribute__((unused)))
{
	int work = argc > 1 ? 200 : 1;

	for (int i = 0; i < ROUNDS; i++) {
		submit(&(struct request){ 0, 2, OWNER, work });
		submit(&(struct request){ 0, 1, OWNER + 1, work });
		submit(&(struct request){ i % 4 ? 0x40 : 0, HIGHEST + 1, OWNER, work });
	}
	return 0;
}
