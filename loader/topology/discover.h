/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding the interfaces that the settings name or match, and their ports. */
#pragma once

#include "config/settings.h"
#include "kernel/network.h"
#include "topology/iflist.h"

/* Further matches of patterns are not used, and nothing is sent to such a WAN. */
#define MAX_DISCOVERED 16384

bool device_is_supported(const struct device *dev);

/*
 * Fills the empty `iflist`, and the network's details. An interface that is in
 * `before` keeps its state, and `known` has the PPPoE sessions found so far.
 * Nothing is attached or written.
 */
int discover(const struct settings *settings, struct iflist *iflist,
	     const struct iflist *before, const struct maps *known,
	     struct network *net);
/* Only the details, for a running instance. It sends no PPPoE probe. */
int discover_details(const struct settings *settings,
		     const struct iflist *iflist, const struct maps *known,
		     struct network *net);
/* Whether a PPP interface may yet show its session, if it is asked again soon. */
bool discover_needs_retry(const struct network *net);

struct profile profile_needed(const struct settings *settings,
			      const struct iflist *iflist,
			      const struct network *net);
/* The smallest profile that covers both. */
struct profile profile_union(struct profile a, struct profile b);
