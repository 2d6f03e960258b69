/* SPDX-License-Identifier: GPL-2.0-only */
/* Leaving the flows to netfilter, before an unload. The instance stays whole meanwhile. */
#pragma once

#include "state/instance.h"

struct export_result {
	uint32_t handed; /* translated flows that netfilter's NAT now has */
	uint32_t left; /* those for which conntrack has no room */
	uint32_t
		removed; /* entries whose packets would have left untranslated */
};

/* Unless it `masquerades`, netfilter gets back only the translations that were its own. */
int export_flows(struct instance *instance, bool masquerades,
		 struct export_result *result);
