/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An egress program that drops what the kernel forwards, so that no flow opens.
 * Carried flows and the router's own packets pass. It lapses by itself, in case
 * the command that attached it is killed.
 */
#pragma once

#include "util.h"

/* Returns the program's descriptor. Its drops are counted in `counters_fd`. */
int pause_load(uint32_t carried_tag, int counters_fd);
/* Returns once the packets that came before it have left the programs behind. */
void pause_wait_for_stragglers(void);
