/* SPDX-License-Identifier: GPL-2.0-only */
/* The hot places from outside, whichever of their two maps an instance has. */
#pragma once

#include <xnat/flow.h>

#include "datapath/maps.h"

/* The size of xnat_hot for such a table and machine; 0 where the few must do. */
uint32_t hot_places_for(uint32_t max_flows, uint32_t affordable_flows);
/* What leaves an index into so many places, or 0 for none. */
uint32_t hot_shift(uint32_t places);
uint32_t hot_place_of(const struct maps *maps, const struct xnat_key *key);
/* Zeros, if it cannot be read. */
struct xnat_hot hot_read(const struct maps *maps, uint32_t place);
