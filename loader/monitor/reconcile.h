/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeping the instance in step with the network. */
#pragma once

#include "state/instance.h"

/* What one reconciliation leaves for the event loop to do. */
struct reconcile_state {
	struct profile profile; /* that the instance should have */
	bool needs_reload; /* its maps or programs lack part of that */
	bool retry_soon; /* a PPPoE session may yet be found */
	uint32_t ipsec_digest; /* of the policies that the flows have met */
	bool has_fou;
	/* Check every link's TC programs. It stays set until all of them run first. */
	bool displaced;
};

/*
 * Attaches to new interfaces, detaches from former ones, and updates the maps.
 * The caller holds the lock.
 */
int reconcile(struct instance *instance, struct reconcile_state *pending);
