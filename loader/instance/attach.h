/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Putting the programs on the interfaces that the record names. Each step does
 * only what is not yet so, and thus serves to load, to undo and to follow.
 */
#pragma once

#include "instance/instance.h"

int attach_tc(const struct instance *instance,
	      struct xnat_attachment *attachment, const struct device *device);

/* Attaches XDP in the planned modes, or in generic mode where `auto` must. */
int attach_xdp_all(struct instance *instance, const struct network *network);

/* For an interface that has come back: settles for a lesser mode if it must. */
void attach_xdp_again(struct instance *instance,
		      struct xnat_attachment *attachment,
		      const struct device *device);

int detach(const struct device *device, bool and_clsact);

/* Detaches from the interfaces of `from` that `kept`, if any, does not have. */
int detach_all(const struct instance *from, const struct instance *kept,
	       const struct network *network);
