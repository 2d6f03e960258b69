/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Attaching XDP to an instance's interfaces, and detaching all. Each step is
 * idempotent, so loading, rolling back and reconciling all use the same ones.
 */
#pragma once

#include "state/instance.h"

/* Attaches XDP in the planned modes, or in generic mode where `auto` must. */
int attach_xdp_all(struct instance *instance, const struct network *net);

/* For the monitor: attaches where XDP is missing, in the best mode that works. */
void attach_xdp_missing(struct instance *instance, const struct network *net);

/* Undoes what was done for `was` and is not needed for `kept`; either may be NULL. */
int detach(const struct device *dev, const struct xnat_attachment *was,
	   const struct xnat_attachment *kept);

/* Does that for every interface. */
int detach_all(const struct instance *from, const struct instance *kept,
	       const struct network *net);
