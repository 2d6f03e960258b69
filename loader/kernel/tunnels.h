/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel state that affects a GRE tunnel's outer packets. */
#pragma once

#include "kernel/netlink.h"
#include "kernel/network.h"

/* Sets the tunnel's underlay and source; to 0 if the kernel could not send. */
void gre_find_route(struct gre *gre, struct nl_sock *socket);
/* The UDP ports on which the kernel takes GRE. */
void fou_read_ports(__be16 ports[MAX_FOU_PORTS]);
