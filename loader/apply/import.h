/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Entering the connections that netfilter translates between a LAN and a WAN. One that
 * xnat might have opened the same way becomes its own. Any other stays netfilter's, and
 * is only offloaded.
 */
#pragma once

#include "state/instance.h"

struct import_result {
	uint32_t taken;
	uint32_t netfilters; /* those of them that it goes on translating */
	uint32_t left; /* for want of room, or of its port */
};

int import_all(struct instance *instance, struct import_result *result);
/* Whether the datapath has seen such a connection, which has no flow. */
bool import_is_wanted(const struct instance *instance);
/* Imports those, if they have had a reply. */
int import_wanted(struct instance *instance, struct import_result *result);
