/* SPDX-License-Identifier: GPL-2.0-only */
/* IPv4 routes, read as a stream: a router may have a million. */
#pragma once

#include "kernel/netlink.h"

/* A route by one of its next hops. */
struct route {
	uint32_t ifindex;
	__be32 addr;
	uint32_t length;
	uint32_t mtu; /* 0 if it sets none */
};

typedef void route_visitor(const struct route *route, void *context);

int routes_walk(route_visitor *visit, void *context);
/* Reads the events that wait. True if one sets an MTU, or any were lost. */
bool route_events_touch_mtu(struct nl_sock *socket);
