/* SPDX-License-Identifier: GPL-2.0-only */
/* The network, default route and ruleset that the settings are checked against. */
#pragma once

#include "doctor/nftables/eval.h"
#include "state/instance.h"

struct environment {
	const struct settings *settings;
	const struct network *net;
	uint32_t uplink; /* the default route's interface, or 0 */
	struct ruleset ruleset;
	bool rules_are_read; /* else it is empty */
};

void environment_read(struct environment *env, const struct settings *settings,
		      const struct network *net);
void environment_free(struct environment *env);

bool roles_look_swapped(const struct environment *env, const struct device *lan,
			const struct device *wan, struct word *sign);
/* Sets `hosts` to the LAN's subnet, if it has one. */
bool lan_hosts(const struct environment *env, const struct device *lan,
	       struct xnat_prefix *hosts);
/* Whether netfilter may translate the LAN's packets before xnat does. */
bool is_shadowed(struct environment *env, const struct device *lan,
		 const struct device *wan, struct culprit *culprit);

void warn_of_setup(const struct instance *instance, struct environment *env);
