/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The tests' time, which stands still until they advance it.
 *
 * A packet may still see the clock a little ahead, by whatever the scheduler adds, but
 * never behind. So "has expired" can be tested to the
 * jiffy, while "has not" needs a margin of a few tenths of a second.
 */
#pragma once

#include <stdint.h>

#define SECONDS 1000U
/* Just over the half second for which a next hop is trusted. */
#define PAST_NEXTHOP 520U

void time_start(void);
/* Before a packet: takes back the real time that has passed. */
void time_freeze(void);
/* After one: makes the next advance count from whatever it has stamped. */
void time_note_overrun(void);
void time_advance(uint32_t ms);
/* A next hop that expires at this time has expired. */
uint32_t time_past(void);
/* Play the monitor's part: allow long lifetimes, and end them as at a change. */
void monitor_watch(void);
void monitor_expire_nexthops(void);
