/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeping xnat's program first on its hook: one that runs earlier can end the
 * chain, and packets would pass untranslated. No step of a move lets a packet
 * miss the program or meet it twice, even if the process is killed there.
 */
#pragma once

#include "kernel/devices.h"
#include "kernel/tc_hook.h"

struct tc_other tc_first_other(const struct device *dev, enum tc_side side);
/* Such as "tc_egress (id 57)". */
struct word tc_other_name(const struct tc_other *other);

/*
 * `program_fd` is the main program, which is attached there. Moving it from
 * clsact to the end of the tcx chain loses no packet. Moving it ahead of another
 * program drops packets for up to two RCU grace periods.
 */
int tc_move_to_tcx(const struct device *dev, enum tc_side side, int program_fd);
int tc_move_ahead(const struct device *dev, enum tc_side side, int program_fd);

/* Finishes or undoes a move to tcx that was cut short. */
int tc_settle(const struct device *dev, enum tc_side side);
