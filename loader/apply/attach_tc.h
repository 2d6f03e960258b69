/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Attaching the TC programs to an instance's links, and keeping them first. Each
 * step is idempotent, so loading, rolling back and reconciling use the same ones.
 */
#pragma once

#include "state/instance.h"

/* These replace a former program where it is, so that they can be rolled back. */
int attach_egress(const struct instance *instance,
		  struct xnat_attachment *iface, const struct device *dev);
int attach_tc(const struct instance *instance, struct xnat_attachment *iface,
	      const struct device *dev);

/* After attach_tc(): moves both programs to where they run before any other. */
int attach_tc_first(const struct instance *instance,
		    const struct xnat_attachment *iface,
		    const struct device *dev);

/*
 * Whether a tcx chain has changed so that attach_tc_first() has work to do. It
 * looks at the LANs that match a pattern only if asked for `all`.
 */
bool tcx_is_displaced(const struct instance *instance, bool all);
