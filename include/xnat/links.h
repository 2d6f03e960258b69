/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Interfaces and their lower devices. Flows and routes know only the interfaces
 * that the owner named, but XDP runs on ports. An rx demux entry tells it which
 * interface a frame is for, and a tx encap entry how to send on an interface.
 */
#pragma once

#include <xnat/flow.h>

/* How XDP gets what arrives on an interface. */
enum XNAT_BYTE xnat_rx_kind {
	XNAT_RX_DIRECT,
	XNAT_RX_LOWER,
	XNAT_RX_NONE, /* it must leave that to TC */
};

enum XNAT_BYTE xnat_offload {
	XNAT_OFFLOAD_ALL,
	XNAT_OFFLOAD_NO_NEW, /* a filter wants its packets: no more flows are offloaded */
	XNAT_OFFLOAD_NONE,
};

struct xnat_link {
	__be32 addr; /* its main address, or 0 while it has none */
	__u8 mac[ETH_ALEN];
	enum xnat_role role;
	__u8 ethernet; /* else frames start at the IP header */
	enum xnat_tx_kind xdp_egress;
	/* Beside a bit-field, most of Linux 6.1 takes each enum for four bytes. */
	struct {
		__u8 rp_filter : 4;
		__u8 has_subnets : 1; /* a WAN with several: see xnat_sources */
		__u8 is_xfrm : 1; /* all that arrives on it has been decrypted */
		__u8 no_trust : 1; /* only the kernel knows what IPsec should take */
		__u8 no_ipv6 : 1;
	};
	enum xnat_rx_kind xdp_ingress;
	enum xnat_offload offload;
};
XNAT_ASSERT_SIZE(struct xnat_link, 16);

/* An interface that is not xnat's. */
enum XNAT_BYTE xnat_other {
	XNAT_ANY_OTHER = 1,
	XNAT_IFB, /* returns packets that the egress program has already seen */
};

/* Fields that the frame lacks are 0. */
struct xnat_rx_demux_key {
	__u32 port;
	__be16 vlan;
	__be16 session;
	__u8 smac[ETH_ALEN]; /* for a bridge or PPPoE */
	__u16 pad;
};
XNAT_ASSERT_SIZE(struct xnat_rx_demux_key, 16);

struct xnat_rx_demux {
	__u32 ifindex;
	__u8 mac[ETH_ALEN]; /* that the frame must be sent to */
	__u16 size; /* of the headers before IP */
};
XNAT_ASSERT_SIZE(struct xnat_rx_demux, 12);

struct xnat_tx_encap_key {
	__u32 ifindex;
	__u8 dmac[ETH_ALEN]; /* for a bridge */
	__u16 pad;
};
XNAT_ASSERT_SIZE(struct xnat_tx_encap_key, 12);

struct xnat_tx_encap {
	__u32 port;
	__u8 dmac
		[ETH_ALEN]; /* these two for PPPoE; else the next hop has them */
	__u8 smac[ETH_ALEN];
	__be16 tag; /* a VLAN's id and priority, or 0 */
	__be16 session; /* of PPPoE, or 0 */
	__u32 size; /* of the headers before IP */
};
XNAT_ASSERT_SIZE(struct xnat_tx_encap, 24);

/* A GRE packet as it arrives. */
struct xnat_tunnel_key {
	__be32 remote;
	__be32 local;
	__be32 key;
	__be16 port; /* of UDP, or 0 */
	__be16 flags; /* GRE's */
};
XNAT_ASSERT_SIZE(struct xnat_tunnel_key, 16);

struct xnat_tunnel_demux {
	__u32 ifindex;
	__u32 size; /* of the outer headers */
};

/* A GRE packet as it leaves. */
struct xnat_tunnel_params {
	__be32 local;
	__be32 remote;
	__be32 key;
	__u32 bound; /* the ifindex that it must leave by, or 0 */
	__be16 sport; /* 0 to choose by flow */
	__be16 dport; /* 0 with no UDP header */
	__be16 flags;
	__be16 df; /* set in every packet */
	__be16 inherited_df; /* set if the inner packet has it */
	__u16 sum; /* of the outer header's words that never change */
	__u8 tos;
	__u8 inherited_tos; /* a mask */
	__u8 ttl; /* 0 to inherit */
	__u8 size; /* of the outer headers */
};
XNAT_ASSERT_SIZE(struct xnat_tunnel_params, 32);

/* The monitor sets `params`, and the datapath caches the rest from the FIB. */
struct xnat_tunnel {
	struct xnat_tunnel_params params;
	struct xnat_tx_encap tx; /* its port is 0 if XDP cannot send */
	__u32 lower; /* the ifindex that its packets use, or 0 */
	__u32 expires;
	__u16 mtu;
	__u16 next_id;
};
XNAT_ASSERT_SIZE(struct xnat_tunnel, 68);

/* All of a frame's outer headers that decide which interface it is for. */
struct xnat_rx_headers {
	struct xnat_tunnel_key tunnel; /* its remote is 0 if there is none */
	__u8 macs[2 * ETH_ALEN];
	__u32 port;
	__be16 vlan;
	__be16 session;
};
XNAT_ASSERT_SIZE(struct xnat_rx_headers, 36);

/* A tunnel's outer headers, but for their lengths. */
struct xnat_outer {
	__u16 word
		[18]; /* where the checksum goes, the sum of all that is fixed */
	__u32 size; /* 0 if there is no tunnel */
};
XNAT_ASSERT_SIZE(struct xnat_outer, 40);

#define XNAT_ENCAP_CACHE_BITS 10
/* The entry after the cache's, in which a new one is built. */
#define XNAT_ENCAP_SCRATCH (1 << XNAT_ENCAP_CACHE_BITS)

/* The headers that a half's frames arrive and leave with. */
struct xnat_encap_cache {
	__u64 nexthop_stamp; /* `ingress` and `expires` of its next hop */
	__u32 half; /* its flow and side */
	struct xnat_rx_headers rx;
	struct xnat_tx_encap tx; /* with its MACs */
	__u32 mtu;
	struct xnat_outer outer;
	/* The words of the packet that `outer` took its TOS, DF and TTL from. */
	__u32 fragment_to_protocol;
	__u32 version_tos;
	__u32 pad;
};
XNAT_ASSERT_SIZE(struct xnat_encap_cache, 128);
