// SPDX-License-Identifier: GPL-2.0-only
/* Finding, replacing and removing xnat's TC programs, wherever they are. */
#include "kernel/tc.h"

#include "kernel/clsact.h"
#include "kernel/tc_order.h"
#include "kernel/tcx.h"

bool tc_may_have_programs(const struct device *dev)
{
	return dev->has_clsact || tcx_query(dev->ifindex, TC_EGRESS).count ||
	       tcx_query(dev->ifindex, TC_INGRESS).count;
}

uint32_t tc_program(const struct device *dev, enum tc_side side)
{
	return tcx_find(dev, side, TC_MAIN) ?: clsact_find(dev, side, TC_MAIN);
}

int tc_replace(const struct device *dev, enum tc_side side, int program_fd)
{
	return tcx_find(dev, side, TC_MAIN)
		       ? tcx_replace(dev, side, TC_MAIN, program_fd)
		       : clsact_attach(dev, side, TC_MAIN, program_fd);
}

static int detach_job(const struct device *dev, enum tc_side side,
		      enum tc_job job)
{
	return tcx_detach(dev, side, job) ?: clsact_detach(dev, side, job);
}

int tc_pause(const struct device *dev, int program_fd)
{
	const int error = tc_settle(dev, TC_EGRESS) ?: tc_resume(dev);

	if (error)
		return error;
	return tcx_find(dev, TC_EGRESS, TC_MAIN)
		       ? tcx_prepend(dev, TC_EGRESS, program_fd)
		       : clsact_attach(dev, TC_EGRESS, TC_PAUSE, program_fd);
}

int tc_resume(const struct device *dev)
{
	return detach_job(dev, TC_EGRESS, TC_PAUSE);
}

int tc_remove_leftovers(const struct device *dev, enum tc_side side)
{
	return tc_settle(dev, side)
		       ?: detach_job(dev, side, TC_DROP)
		       ?: side == TC_EGRESS ? tc_resume(dev) : 0;
}

static int detach_side(const struct device *dev, enum tc_side side)
{
	return tc_remove_leftovers(dev, side) ?: detach_job(dev, side, TC_MAIN);
}

int tc_detach(const struct device *dev)
{
	return detach_side(dev, TC_INGRESS) ?: detach_side(dev, TC_EGRESS);
}
