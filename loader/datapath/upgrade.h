/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The maps of layout 1. Every verb can read them, and `load` moves what they
 * hold into new ones.
 */
#pragma once

#include <xnat/protocols.h>

#include "datapath/maps.h"

#define OLDEST_LAYOUT 1

/* Sets aside the maps whose names have since been given to other layouts. */
void maps_set_outdated(struct maps *maps);
void flow_upgrade(struct xnat_flow *flow);
/* Carries over the record of the router's own ports. */
void own_ports_upgrade(const struct maps *to, const struct maps *from);
