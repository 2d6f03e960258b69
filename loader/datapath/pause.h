/* SPDX-License-Identifier: GPL-2.0-only */
/* The program that keeps flows from opening while tables are swapped. */
#pragma once

#include "datapath/maps.h"

/* Returns its descriptor. It stops pausing by itself after a few seconds. */
int pause_load(const struct maps *maps, uint32_t offload_tag);
