/* SPDX-License-Identifier: GPL-2.0-only */
/* What the loader and the monitor tell the datapath. */
#ifndef XNAT_CONFIG_H
#define XNAT_CONFIG_H

#include <xnat/flow.h>

#define XNAT_MAX_LINKS 32
#define XNAT_MAX_WANS 8

/* Fixed when a program is loaded, so the verifier removes what is off. */
struct xnat_features {
	__u32 carried_tag; /* random; marks a packet between xnat's two hooks */
	__u8 nat;
	__u8 stateless;
	__u16 pad;
};
XNAT_ASSERT_SIZE(struct xnat_features, 8);

/* No lease is longer than this, whatever the kernel's HZ. */
#define XNAT_MAX_LEASE 4096

/* Stands in `wans` for a WAN that is not there. */
#define XNAT_NO_IFINDEX 0x7fffffff

/* Times are in jiffies. */
struct xnat_config {
	__u32 lease; /* how long a next hop is trusted */
	__u32 quarantine; /* from a flow's end to the reuse of its memory */
	__u32 probe_interval; /* between packets that drive ARP for a hop */
	__u32 judge_interval; /* between unanswered packets sent by the kernel */
	__u32 lifetime[XNAT_TIMERS]; /* of an idle flow */
	__u32 short_lifetime[XNAT_TIMERS]; /* the same, when room is short */
	__u32 wans[XNAT_MAX_WANS]; /* ifindexes, ended by 0 */
	__u32 secret; /* keys the choice of ports */
	__u32 pad;
};
XNAT_ASSERT_SIZE(struct xnat_config, 120);

struct xnat_link {
	__be32 addr; /* a WAN's outside address, or 0 while it has none */
	__u8 mac[ETH_ALEN];
	enum xnat_role role;
	__u8 ethernet; /* else frames start at the IP header, and none is carried */
	__u8 xdp_egress; /* XDP may redirect to it */
	__u8 rp_filter;
	__u16 pad;
};
XNAT_ASSERT_SIZE(struct xnat_link, 16);

/* One of the router's own addresses. */
struct xnat_addr {
	__u32 ifindex;
	enum xnat_role role;
	__u8 pad[3];
};
XNAT_ASSERT_SIZE(struct xnat_addr, 8);

#define XNAT_PROBE_BITS 10

/* When a packet last went to a next hop through the neighbour layer. */
struct xnat_probe {
	__u32 hop;
	__u32 when;
};

#define XNAT_ROUTE_BITS 8

/* A next hop remembered by stateless forwarding. */
struct xnat_route {
	struct xnat_hop hop;
	struct xnat_tuple tuple;
	__u8 protocol;
	__u8 tos;
	__u8 pad[6];
};
XNAT_ASSERT_SIZE(struct xnat_route, 56);

#endif
