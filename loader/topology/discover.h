/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding the interfaces that the settings mean, and what lies beneath them. */
#pragma once

#include "config/settings.h"
#include "kernel/network.h"
#include "topology/iflist.h"

/* Matches of patterns beyond this are left alone, and a WAN's is kept shut. */
#define MAX_DISCOVERED 16384

bool device_is_supported(const struct device *dev);

/*
 * Fills the instance's empty roster, and the network's details. An interface
 * that `before` has keeps its state, and `known` has PPP's sessions. Nothing is
 * attached or written.
 */
int discover(const struct settings *settings, struct iflist *iflist,
	     const struct iflist *before, const struct maps *known,
	     struct network *net);
/* Only the details, for a running instance. It sends nothing. */
int discover_details(const struct settings *settings,
		     const struct iflist *iflist, const struct maps *known,
		     struct network *net);
/* Whether a PPP interface may yet show its session, if it is asked again soon. */
bool discover_needs_retry(const struct network *net);

struct profile profile_needed(const struct settings *settings,
			      const struct iflist *iflist,
			      const struct network *net);
/* The least that covers both. */
struct profile profile_union(struct profile a, struct profile b);
