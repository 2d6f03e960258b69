/* SPDX-License-Identifier: GPL-2.0-only */
/* The network, default route and ruleset that the settings are checked against. */
#pragma once

#include "doctor/nftables/eval.h"
#include "state/instance.h"

struct site {
	const struct settings *settings;
	const struct network *network;
	uint32_t uplink; /* the default route's interface, or 0 */
	struct ruleset ruleset;
	bool rules_are_read; /* else it is empty */
};

void site_read(struct site *site, const struct settings *settings,
	       const struct network *network);
void site_free(struct site *site);
#define AUTO_SITE CLEANUP(site_free)

bool look_swapped(const struct site *site, const struct device *lan,
		  const struct device *wan, struct word *sign);
/* Whether netfilter may translate the LAN's packets before xnat does. */
bool is_shadowed(struct site *site, const struct device *lan,
		 const struct device *wan, struct blame *blame);

void warn_of_doubts(const struct instance *instance,
		    const struct network *network);
