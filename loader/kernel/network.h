/* SPDX-License-Identifier: GPL-2.0-only */
/* A snapshot of the namespace's interfaces and IPv4 addresses. */
#pragma once

#include <xnat/instance.h>

#include "util.h"

struct device {
	uint32_t ifindex;
	uint32_t master; /* the bridge or bond that it is a port of */
	uint16_t arp_type;
	uint8_t mac[ETH_ALEN];
	char name[XNAT_NAME_SIZE];
	char kind[XNAT_NAME_SIZE]; /* "veth", "bridge"; empty for hardware */
	char shaper[XNAT_NAME_SIZE]; /* a qdisc that packets must not skip */
	bool up;
	bool has_clsact;
	bool has_plain_ingress;
};

struct address {
	uint32_t ifindex;
	__be32 addr;
	uint8_t prefix_length;
	bool global;
};

struct network {
	struct device *devices;
	size_t device_count;
	struct address *addresses; /* each interface's primary ones first */
	size_t address_count;
};

int network_read(struct network *network);
void network_free(struct network *network);
#define AUTO_NETWORK CLEANUP(network_free)

const struct device *network_device(const struct network *network,
				    uint32_t ifindex);
const struct device *network_device_named(const struct network *network,
					  const char *name);
/* `preferred` if the interface has it, else its first global address, or 0. */
__be32 network_address(const struct network *network, uint32_t ifindex,
		       __be32 preferred);
bool network_subnets_overlap(const struct network *network, uint32_t ifindex,
			     uint32_t other);
/* The interface whose address the default route would send from, or 0. */
uint32_t network_default_route(const struct network *network);

bool device_is_ethernet(const struct device *device);
