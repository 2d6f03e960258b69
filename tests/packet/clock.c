// SPDX-License-Identifier: GPL-2.0-only
/* Simulating time by the offsets that the datapath adds to the kernel's clock. */
#include "clock.h"

#include "datapath/clock.h"
#include "router.h"

/* Far from 0, so that a stamp which was never set is an old one. */
#define START 0x40000000U

static struct xnat_clock clocks;
static uint32_t present;
/* The furthest that a packet can have seen the clock run past `present`. */
static uint32_t overrun;

static uint32_t kernel_clock(void)
{
	uint32_t now;

	must(clock_jiffies(&now));
	return now;
}

static uint32_t jiffies(uint32_t ms)
{
	return (uint32_t)((uint64_t)ms * jiffies_per_second() / SECONDS);
}

void time_freeze(void)
{
	clocks.nexthop_offset -= clocks.offset;
	clocks.offset = present - kernel_clock();
	clocks.nexthop_offset += clocks.offset;
	must(map_write(&router.maps, MAP_CLOCK, 0, &clocks));
}

void time_note_overrun(void)
{
	const uint32_t seen = kernel_clock() + clocks.offset - present;

	overrun = MAX(overrun, seen);
}

void time_start(void)
{
	clocks = (struct xnat_clock){};
	present = START;
	overrun = 0;
	time_freeze();
}

void time_advance(uint32_t ms)
{
	present += overrun + jiffies(ms);
	overrun = 0;
	time_freeze();
}

uint32_t time_past(void)
{
	return present - jiffies(3600 * SECONDS);
}

void monitor_watch(void)
{
	clocks.watched_until = present + jiffies(7 * SECONDS);
	time_freeze();
}

void monitor_expire_nexthops(void)
{
	clocks.changed = present;
	clocks.nexthop_offset += 2 * XNAT_MAX_NEXTHOP_LIFETIME;
	time_freeze();
}
