/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding a netfilter rule that would translate the LAN before xnat does. */
#pragma once

#include "kernel/network.h"

/* A packet on its way from a LAN host out of the WAN. */
struct sample_packet {
	const struct device *lan;
	const struct device *wan;
	__be32 saddr;
};

struct rule_place {
	char table[64];
	char chain[64];
};

/* Sees nftables rules, those of iptables-nft among them. */
bool masquerade_find(const struct sample_packet *packet,
		     struct rule_place *place);
