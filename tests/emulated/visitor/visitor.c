// SPDX-License-Identifier: GPL-2.0
/* Drops `drops` packets while it loads, before the kernel announces it, and as many at each write. */
#include <linux/module.h>
#include <linux/skbuff.h>

void visitor_drop(void);

noinline void visitor_drop(void)
{
	kfree_skb(alloc_skb(1, GFP_KERNEL));
}

static int set_drops(const char *text, const struct kernel_param *parameter)
{
	unsigned int count;
	int err = kstrtouint(text, 10, &count);

	while (!err && count--)
		visitor_drop();
	return err;
}

module_param_call(drops, set_drops, NULL, NULL, 0200);

MODULE_DESCRIPTION("Code that comes and goes under brbed");
MODULE_LICENSE("GPL");
