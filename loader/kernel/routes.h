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
	__be32 source; /* the same, of its preferred source */
	uint32_t nexthop_id; /* 0 if it uses no nexthop object */
	uint32_t metric;
	uint32_t mtu; /* 0 if it sets none */
};

typedef void route_visitor(const struct route *route, void *ctx);

int routes_walk(bool with_ipv6, route_visitor *visit, void *ctx);
/* A route with no next hop, such as a blackhole, is visited with an ifindex of 0. */
void route_event_visit(struct nlmsghdr *event, route_visitor *visit, void *ctx);
/* Whether the prefix of `wide` holds all of `narrow`'s. */
bool route_covers(const struct route *wide, const struct route *narrow);

/* A packet to route. With no `iif`, it is the router's own. */
struct route_query {
	__be32 from, to;
	uint32_t iif;
	uint32_t mark;
	uint8_t protocol;
	uint16_t port; /* of the destination */
};

struct route_answer {
	int error; /* a negative errno, if it has no route */
	uint8_t type; /* such as RTN_UNICAST */
	uint32_t ifindex;
	__be32 gateway;
	bool via_ipv6; /* it has a gateway, but not in IPv4 */
};

struct route_answer routes_lookup(const struct route_query *query);
#define ROUTE_ASKER_BITS 8

/* For many lookups in a moment, as it remembers answers. It starts as zeros. */
struct route_asker {
	struct nl_sock *socket; /* for the caller to free */
	struct {
		__be32 addr;
		uint32_t ifindex;
	} answers[1 << ROUTE_ASKER_BITS];
};

uint32_t routes_ask_interface(struct route_asker *asker, __be32 addr);
/* The interface that the router would send by, or 0. */
uint32_t routes_interface_to(__be32 addr);
/* The same for its default route. */
uint32_t routes_uplink(void);
