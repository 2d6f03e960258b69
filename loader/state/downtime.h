/* SPDX-License-Identifier: GPL-2.0-only */
/* The time between saving and restoring, by clocks that may be wrong. */
#pragma once

#include "util/util.h"

#define DOWNTIME_UNKNOWN (-1)

/* Since 1970. */
uint64_t wall_clock_ms(void);
/* In milliseconds, or DOWNTIME_UNKNOWN if either clock is plainly wrong. */
int64_t downtime_between(uint64_t saved_ms, uint64_t now_ms);
