/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The maps of former layouts. Every verb can read them, and `load` moves what
 * they hold into new ones.
 *
 * Layout 1 has other flags in a flow, and other bindings and own ports.
 * Layout 2 has no hot slots. Layout 3 has no events and no hosts' totals.
 */
#pragma once

#include <xnat/protocols.h>

#include "datapath/maps.h"

#define OLDEST_LAYOUT 1

/* Sets aside the maps whose names have since been given to other layouts. */
void maps_set_layout(struct maps *maps, uint32_t layout);

/* These are for layout 1. */
void flow_upgrade(struct xnat_flow *flow);
/* Copies the record of the router's own ports. */
void own_ports_upgrade(const struct maps *to, const struct maps *from);
