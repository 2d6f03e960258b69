/* SPDX-License-Identifier: GPL-2.0-only */
/* The bridges' forwarding databases, and their ports' VLANs. */
#pragma once

#include "kernel/network.h"

/* Fills the network's `fdb` and `memberships`. */
int bridges_read(struct network *net);
/* With a `vlan` of 0, finds the one that untagged frames are put in. */
const struct membership *membership_find(const struct network *net,
					 uint32_t ifindex, uint16_t vlan);
