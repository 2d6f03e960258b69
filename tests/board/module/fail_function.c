// SPDX-License-Identifier: GPL-2.0-only
/*
 * insmod fail_function.ko function=NAME result=VALUE every=N
 *
 * Makes every Nth call of a kernel function return VALUE without running, since
 * Debian's kernels are built without fault injection. It is for x86 guests.
 * /sys/module/fail_function/parameters/failures counts those calls.
 */
#include <linux/kprobes.h>
#include <linux/module.h>

static char *function;
static long result;
static unsigned int every = 1, failures;
module_param(function, charp, 0444);
module_param(result, long, 0444);
module_param(every, uint, 0444);
module_param(failures, uint, 0444);

static DEFINE_RAW_SPINLOCK(lock);
static unsigned int calls;

/* It fills both of i386's result registers, as a DMA address may be 64 bits. */
static s64 stand_in(void)
{
	return result;
}

/* At a function's first instruction, a jump to another is a tail call. */
static int divert(struct kprobe *probe, struct pt_regs *regs)
{
	unsigned long flags;
	bool fails;

	raw_spin_lock_irqsave(&lock, flags);
	fails = ++calls % every == 0;
	failures += fails;
	raw_spin_unlock_irqrestore(&lock, flags);
	if (fails)
		instruction_pointer_set(regs, (unsigned long)stand_in);
	return fails;
}

/* Without this the probe could be optimised, and the jump would be ignored. */
static void after(struct kprobe *probe, struct pt_regs *regs,
		  unsigned long flags)
{
}

static struct kprobe entry = { .pre_handler = divert, .post_handler = after };

static int __init fail_function_init(void)
{
	if (!function || !every)
		return -EINVAL;
	entry.symbol_name = function;
	return register_kprobe(&entry);
}

static void __exit fail_function_exit(void)
{
	unregister_kprobe(&entry);
	/* A task may have been preempted inside stand_in(). */
	synchronize_rcu_tasks();
}

module_init(fail_function_init);
module_exit(fail_function_exit);
MODULE_DESCRIPTION("Makes a kernel function fail, for tests");
MODULE_LICENSE("GPL");
