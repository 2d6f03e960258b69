/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The tcx chains of Linux 6.6, which run before any clsact filter. A program is
 * attached without a link, so it stays until it is detached. Adding or removing
 * one waits for an RCU grace period; replacing one does not.
 */
#pragma once

#include "kernel/devices.h"
#include "kernel/tc_hook.h"

#define TCX_MAX_PROGRAMS 64

/* In the order in which they run. Empty if the kernel has no tcx. */
struct tcx_chain {
	uint32_t count;
	uint32_t ids[TCX_MAX_PROGRAMS];
};

bool tcx_is_supported(void);
struct tcx_chain tcx_query(uint32_t ifindex, enum tc_side side);

/* The name by which a program with that job is recognised. Not for TC_MAIN. */
const char *tcx_program_name(enum tc_job job);
/* The id of the first program with that job, or 0. */
uint32_t tcx_find(const struct device *dev, enum tc_side side, enum tc_job job);
struct tc_other tcx_first_other(const struct device *dev, enum tc_side side);

int tcx_prepend(const struct device *dev, enum tc_side side, int program_fd);
int tcx_append(const struct device *dev, enum tc_side side, int program_fd);
int tcx_replace(const struct device *dev, enum tc_side side, enum tc_job job,
		int program_fd);
/* It is no error if there is none. */
int tcx_detach(const struct device *dev, enum tc_side side, enum tc_job job);
