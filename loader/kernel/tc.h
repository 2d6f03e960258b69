/* SPDX-License-Identifier: GPL-2.0-only */
/* xnat's programs on an interface's TC hooks, whether by tcx or by clsact. */
#pragma once

#include "kernel/devices.h"
#include "kernel/tc_hook.h"

/* False if no tool has anything there. It is cheap enough for every interface. */
bool tc_may_have_programs(const struct device *dev);
/* The id of xnat's main program there, or 0. */
uint32_t tc_program(const struct device *dev, enum tc_side side);

/* After tc_settle(): swaps the main program, in its place and with no gap. */
int tc_replace(const struct device *dev, enum tc_side side, int program_fd);

/* Puts a second egress program ahead of xnat's, and takes it away if it is there. */
int tc_pause(const struct device *dev, int program_fd);
int tc_resume(const struct device *dev);

/* Removes what a killed process has left there, beside the main program. */
int tc_remove_leftovers(const struct device *dev, enum tc_side side);
/* Removes all of xnat's programs, but not the qdisc. */
int tc_detach(const struct device *dev);
