// SPDX-License-Identifier: GPL-2.0-only
/* Estimating how long ago a file was saved. */
#include "state/downtime.h"

#include "datapath/clock.h"

/* The start of 2025. A board with no battery wakes up in 1970, 1980 or 2000. */
#define EARLIEST_MS UINT64_C(1735689600000)
/* Two routers' clocks may differ by this, and both be called right. */
#define SKEW_MS 10000

uint64_t wall_clock_ms(void)
{
	return clock_nanoseconds(CLOCK_REALTIME) / NS_PER_MS;
}

int64_t downtime_between(uint64_t saved_ms, uint64_t now_ms)
{
	if (saved_ms < EARLIEST_MS || now_ms + SKEW_MS < saved_ms)
		return DOWNTIME_UNKNOWN;
	return now_ms > saved_ms ? (int64_t)(now_ms - saved_ms) : 0;
}
