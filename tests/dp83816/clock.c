// SPDX-License-Identifier: GPL-2.0-only
/*
 * The board's clock. A wire needs timers that fire on the very instruction, which
 * they do only with "-icount sleep=off": an idle board then jumps to its next
 * timer. Left at that, it would race ahead of the hosts that talk to it, so the
 * time that it has skipped is slept here, a millisecond's worth at a time.
 */
#include "dp83816.h"

#include "sysemu/cpu-timers.h"

#define SLICE_NS SCALE_MS
#define MOST_LATE_NS 1000

static QEMUTimer *slice_timer;

int64_t dp_now(void)
{
	return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

int64_t dp_instructions(void)
{
	return icount_enabled() ? icount_get_raw() : 0;
}

/* By the host's clock timers are late. Making up for it would send bursts. */
int64_t dp_on_time(int64_t due)
{
	return MAX(due, dp_now() - MOST_LATE_NS);
}

static void sleep_off_idle_time(void *opaque G_GNUC_UNUSED)
{
	static int64_t slept;
	const int64_t now = dp_now();
	const int64_t idle = now - icount_to_ns(icount_get_raw());

	g_usleep(MAX(idle - slept, 0) / SCALE_US);
	slept = idle;
	timer_mod(slice_timer, now + SLICE_NS);
}

void dp_clock_start(void)
{
	if (!icount_enabled() || slice_timer)
		return;
	slice_timer =
		timer_new_ns(QEMU_CLOCK_VIRTUAL, sleep_off_idle_time, NULL);
	timer_mod(slice_timer, dp_now() + SLICE_NS);
}
