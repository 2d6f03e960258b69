/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The tests' time, which stands still until they advance it. The datapath reads
 * the kernel's clock, so it is the stamps in the maps that move: forward as
 * real time passes, and back to make them older.
 *
 * A packet may still see the clock a little ahead, by MAX_DRIFT_MS and whatever the
 * scheduler adds, but never behind. So "has expired" can be tested to the
 * jiffy, while "has not" needs a margin of a few tenths of a second.
 */
#pragma once

#include <stdint.h>

#define SECONDS 1000U
/* Just over the half second for which a next hop is trusted. */
#define PAST_NEXTHOP 520U

void time_start(void);
/* Takes back the real time that has passed, if it is worth the trouble. */
void time_freeze(void);
void time_advance(uint32_t ms);
/* A next hop that expires at this time has expired. */
uint32_t time_past(void);
/* Fills every hot slot with another flow that stays busy. */
void hot_slots_fill(void);
