/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "state/instance.h"

/* What a look at the network leaves for the monitor to do. */
struct reconcile_state {
	struct profile profile; /* that the instance should have */
	bool needs_reload; /* it has less */
	bool retry_soon; /* look again soon */
	bool has_fou;
	bool lost_filters; /* set by the monitor: the next look checks them all */
};

/*
 * Brings the instance up to date with the network: attaches to interfaces that
 * are new, and publishes what it finds. The caller has the turn.
 */
int reconcile(struct instance *instance, struct reconcile_state *pending);
