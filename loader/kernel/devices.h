/* SPDX-License-Identifier: GPL-2.0-only */
/* A network interface, as rtnetlink describes it. */
#pragma once

#include <xnat/instance.h>

#include "kernel/netlink.h"

enum device_kind {
	KIND_OTHER,
	KIND_HARDWARE,
	KIND_VETH,
	KIND_BRIDGE,
	KIND_VLAN,
	KIND_PPP,
	KIND_GRE,
	KIND_IFB,
	KIND_MACVLAN,
	KIND_XFRM,
	KIND_VRF,
	KIND_BOND,
	KIND_TUN, /* WireGuard too: it needs no route to send a packet */
};

struct gre {
	__be32 local, remote;
	__be32 in_key, out_key;
	__be16 in_flags, out_flags;
	__be16 sport, dport; /* of FOU */
	uint32_t bound; /* an ifindex, or 0 */
	uint8_t ttl, tos;
	bool discovers_mtu, ignores_df;
	bool unusual; /* has an option that the datapath does not support */
	/* Set by discover(), from the route to `remote`. */
	uint32_t underlay;
	__be32 source;
};

struct device {
	uint32_t ifindex;
	uint32_t master; /* the bridge, bond or VRF that it is a port of */
	uint32_t lower; /* of a VLAN, if that is in this namespace */
	uint32_t parent; /* the same, of a macvlan */
	uint32_t xdp_id; /* 0 too if it has programs in several modes */
	uint32_t mtu;
	uint16_t arp_type;
	uint8_t mac[ETH_ALEN];
	char name[XNAT_NAME_SIZE];
	char shaper[XNAT_NAME_SIZE]; /* a qdisc that packets must not skip */
	enum device_kind kind;
	struct gre gre;
	uint16_t vlan; /* its id, and the priority that it gives by default */
	bool filters_vlans;
	bool foreign_vlans; /* their protocol is not 802.1Q */
	bool has_vlans; /* on top of it */
	bool blocked; /* as a port of a bridge */
	bool up;
	bool has_carrier;
	bool no_arp;
	bool marked; /* scratch space for one walk over the devices */
	bool has_xdp;
	bool has_clsact;
	bool has_plain_ingress;
	/* Set by discover(). */
	bool diverts; /* a filter, such as a redirect to an ifb, takes its input */
	struct xnat_session session;
};

struct device_list {
	struct device *items;
	size_t count;
};

/* Appends the namespace's interfaces, unsorted. Returns libnl's code. */
int devices_read(struct device_list *devices, struct nl_sock *socket);
bool device_is_ethernet(const struct device *dev);
/* Such as ipip or xfrm, whose packets only the kernel can send. */
bool device_is_other_tunnel(const struct device *dev);

struct tx_stats {
	uint64_t packets;
	uint64_t dropped;
};

/* What the interface has sent since it was made; nothing, if it is gone. */
struct tx_stats device_tx_stats(const struct device *dev,
				struct nl_sock *socket);
