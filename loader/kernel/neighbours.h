/* SPDX-License-Identifier: GPL-2.0-only */
/* IPv4 neighbours: what the kernel knows of them, and whether they answer ARP. */
#pragma once

#include "kernel/network.h"

struct neighbour {
	uint32_t ifindex;
	__be32 addr;
	bool is_static; /* the kernel never asks for it */
	uint8_t mac[ETH_ALEN];
};

typedef void neighbour_visitor(const struct neighbour *neighbour, void *ctx);

int neighbours_walk(neighbour_visitor *visit, void *ctx);

enum arp_result {
	ARP_SILENT,
	ARP_ANSWERED,
	ARP_NEEDLESS, /* its link has no ARP, or its entry is static */
	ARP_WRONG_ENTRY, /* it answered, but its static entry has another MAC */
};

struct arp_probe {
	const struct device *dev;
	__be32 addr;
	enum arp_result result;
	bool is_static;
	uint8_t static_mac[ETH_ALEN];
};

/* Asks all at once, and waits up to a second for those that are silent. */
int neighbours_probe(const struct network *net, struct arp_probe *probes,
		     size_t count);
