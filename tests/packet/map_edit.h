/* SPDX-License-Identifier: GPL-2.0-only */
/* Whole maps at a time, whatever their kind. */
#pragma once

#include "datapath/maps.h"

/* Calls `edit` on each value, for each CPU, and stores those that changed. */
void entries_edit(enum map map, void (*edit)(void *value));
void entries_clear(enum map map);
uint32_t entries_count(enum map map);
/* How many halves and bindings are in a chain. */
uint32_t halves_count(void);
uint32_t bindings_count(void);
