/* SPDX-License-Identifier: GPL-2.0-only */
/* The cache of hot halves, which is xnat_hot or a small array in xnat.bss. */
#pragma once

#include <xnat/flow.h>

#include "datapath/maps.h"

/* The size of xnat_hot for this table and machine; 0 to use the small array. */
uint32_t hot_slots_for(uint32_t max_flows, uint32_t affordable_flows);
/* The shift that turns a hash into an index of so many slots; 0 for none. */
uint32_t hot_shift(uint32_t slots);

struct hot_view {
	int fd;
	uint32_t shift;
	/* Mapped, as a lookup would copy them all. */
	const struct xnat_hot *small;
};

struct hot_view hot_open(const struct maps *maps);
void hot_close(struct hot_view *view);
uint32_t hot_slot_of(const struct hot_view *view, const struct xnat_key *key);
/* Zeros, if it cannot be read. */
struct xnat_hot hot_read(const struct hot_view *view, uint32_t index);
