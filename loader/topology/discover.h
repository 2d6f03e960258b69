/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding the interfaces that the settings mean, and what lies beneath them. */
#pragma once

#include "config/settings.h"
#include "kernel/network.h"
#include "topology/iflist.h"

/* Matches of patterns beyond this are left alone, and a WAN's is kept shut. */
#define MOST_FOUND 16384

bool device_is_supported(const struct device *device);

/*
 * Fills the instance's empty roster, and the network's details. An interface
 * that `before` has keeps its state, and `known` has PPP's sessions. Nothing is
 * attached or written.
 */
int survey(const struct settings *settings, struct roster *roster,
	   const struct roster *before, const struct maps *known,
	   struct network *network);
/* Only the details, for a running instance. It sends nothing. */
int survey_details(const struct settings *settings, const struct roster *roster,
		   const struct maps *known, struct network *network);
/* Whether a PPP interface may yet show its session, if it is asked again soon. */
bool survey_is_unsettled(const struct network *network);

struct shape shape_needed(const struct settings *settings,
			  const struct roster *roster,
			  const struct network *network);
/* The least that covers both. */
struct shape shape_joined(struct shape a, struct shape b);
