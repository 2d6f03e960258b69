/* SPDX-License-Identifier: GPL-2.0-only */
/* Whole maps at a time, whatever their kind. */
#pragma once

#include "datapath/maps.h"

/* Calls `edit` on each value, for each CPU, and stores those that changed. */
void entries_edit(enum map map, void (*edit)(void *value));
/* The same for each hot slot, in either of their maps. */
void hot_slots_edit(void (*edit)(void *hot));
void entries_clear(enum map map);
uint32_t entries_count(enum map map);
/* Fills a hash with keys that no packet has, until `room` entries are left. */
void entries_fill(enum map map, uint32_t room);
