/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The maps of former layouts. Every verb can read them, and `load` moves what
 * they hold into new ones.
 *
 * Layout 1 has other flags in a flow, and other bindings and own ports.
 * Layout 2 has no hot slots. Layout 3 has no events and no hosts' totals.
 * Up to layout 4, the halves are in a hash, with busy ones copied to hot slots; a
 * flow has other states; and the settings' text has the rules.
 */
#pragma once

#include <xnat/outcomes.h>
#include <xnat/protocols.h>

#include "datapath/maps.h"

#define OLDEST_LAYOUT 1

/* Sets aside the maps whose names have since been given to other layouts. */
void maps_set_layout(struct maps *maps, uint32_t layout);

void flow_upgrade(struct xnat_flow *flow, uint32_t layout);
/* Ends the flow at `index` if it still has these keys, and returns whether it did. */
int former_flow_kill(const struct maps *maps, uint32_t index,
		     const struct xnat_key keys[XNAT_SIDES]);

struct former_hot {
	int fd;
	uint32_t shift;
	const void *small; /* mapped, as a lookup would copy them all */
};

struct former_hot former_hot_open(const struct maps *maps);
void former_hot_close(struct former_hot *hot);
struct xnat_count former_count(const struct maps *maps,
			       const struct former_hot *hot,
			       const struct xnat_key *key);

/* For layout 1: copies the record of the router's own ports. */
void own_ports_upgrade(const struct maps *to, const struct maps *from);
