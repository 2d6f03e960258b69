/* SPDX-License-Identifier: GPL-2.0-only */
/* Routes, read as a stream: a router may have a million. */
#pragma once

#include <xnat/flow.h>

#include "kernel/netlink.h"

/* A route by one of its next hops. */
struct route {
	uint32_t ifindex;
	bool ipv6;
	struct xnat_address6 addr; /* IPv4 has the first word */
	uint32_t length;
	__be32 gateway; /* 0 if it has none in IPv4 */
	uint32_t metric;
	uint32_t mtu; /* 0 if it sets none */
};

typedef void route_visitor(const struct route *route, void *ctx);

int routes_walk(bool with_ipv6, route_visitor *visit, void *ctx);
/* That of the interface's best default route, in any table; or 0. */
__be32 routes_gateway(uint32_t ifindex);
/* The interface that the router would send by, or 0. */
uint32_t routes_interface_to(__be32 addr);
/* The same for its default route. */
uint32_t routes_uplink(void);

struct route_changes {
	bool mtu; /* a route that sets one */
	bool gateway; /* a default route */
};

/* Reads the pending events. If any were lost, everything counts as changed. */
struct route_changes route_events_read(struct nl_sock *socket);
