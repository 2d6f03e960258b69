/* SPDX-License-Identifier: GPL-2.0-only */
/* What `load` makes sure of before it changes anything, and warns of after. */
#pragma once

#include "doctor/nftables/eval.h"
#include "state/instance.h"

bool device_is_supported(const struct device *device);

int vet_interfaces(const struct settings *settings,
		   const struct network *network);
/* The default size of the table on this machine. */
uint32_t affordable_flows(void);
/* The table size that the settings mean on this machine. */
uint32_t max_flows_for(const struct settings *settings);
int vet_memory(uint32_t max_flows);

/* What the settings are judged against. */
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
