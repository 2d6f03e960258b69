/* SPDX-License-Identifier: GPL-2.0-only */
/* A snapshot of the namespace's interfaces and IPv4 addresses. */
#pragma once

#include <xnat/instance.h>

#include "util/util.h"

#define MAX_FOU_PORTS 4

enum device_kind {
	KIND_OTHER,
	KIND_HARDWARE,
	KIND_VETH,
	KIND_BRIDGE,
	KIND_VLAN,
	KIND_PPP,
	KIND_GRE,
	KIND_IFB,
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
	bool unusual; /* has an option that only the kernel knows */
	/* These are details, from the route to `remote`. */
	uint32_t underlay;
	__be32 source;
};

struct device {
	uint32_t ifindex;
	uint32_t master; /* the bridge or bond that it is a port of */
	uint32_t lower; /* of a VLAN, if that is in this namespace */
	uint32_t xdp_id; /* 0 too if it has programs in several modes */
	uint16_t arp_type;
	uint8_t mac[ETH_ALEN];
	char name[XNAT_NAME_SIZE];
	char shaper[XNAT_NAME_SIZE]; /* a qdisc that packets must not skip */
	enum device_kind kind;
	struct gre gre;
	uint16_t vlan; /* its id, and the priority that it gives by default */
	bool filters_vlans;
	bool odd_vlans; /* their protocol is not 802.1Q */
	bool has_vlans; /* on top of it */
	bool blocked; /* as a port of a bridge */
	bool up;
	bool has_carrier;
	bool marked; /* for whoever is going through the devices */
	bool has_xdp;
	bool has_clsact;
	bool has_plain_ingress;
	/* These are details. */
	bool diverts; /* a filter, such as a redirect to an ifb, takes its input */
	struct xnat_session session;
};

struct address {
	uint32_t ifindex;
	__be32 addr;
	uint8_t prefix_length;
	bool global;
};

/* A host that a bridge knows the port of. */
struct station {
	uint32_t port;
	uint16_t vlan;
	uint8_t mac[ETH_ALEN];
};

/* A run of VLANs that a bridge, or a port of one, is in. */
struct membership {
	uint32_t ifindex;
	uint16_t first, last;
	bool pvid, untagged, blocked;
};

struct network {
	VECTOR(struct device) devices; /* in order of ifindex */
	VECTOR(struct address)
	addresses; /* each interface's primary ones first */
	/* These are details, which only a survey reads. */
	VECTOR(struct station) stations;
	VECTOR(struct membership) memberships;
	__be16 fou_ports[MAX_FOU_PORTS]; /* that take GRE; 0 where unused */
	bool has_fou; /* some tunnel of the instance uses it */
	bool has_ipsec;
};

int network_read(struct network *network);
void network_free(struct network *network);
#define AUTO_NETWORK CLEANUP(network_free)

void network_clear_marks(const struct network *network);
struct device *network_device(const struct network *network, uint32_t ifindex);
const struct device *network_device_named(const struct network *network,
					  const char *name);
/* `preferred` if the interface has it, else its first global address, or 0. */
__be32 network_address(const struct network *network, uint32_t ifindex,
		       __be32 preferred);
bool network_subnets_overlap(const struct network *network, uint32_t ifindex,
			     uint32_t other);
/* The interface's first global address, with its prefix; or NULL. */
const struct address *network_subnet(const struct network *network,
				     uint32_t ifindex);

bool device_is_ethernet(const struct device *device);
