/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Stacked links. The veths stand for the logical interfaces, and the maps
 * are written as the monitor would write them:
 *
 *   LAN, WAN -- [GRE -- OTHER] -- [PPPoE] -- [VLAN] -- [bridge] -- trunk
 *
 * A tunnel's far end lies beyond GUEST. With no other layer, its port is OTHER.
 */
#pragma once

#include "flow.h"

#define FAR_END IP(100, 64, 0, 1)
/* Gives the PPPoE server its MAC. */
#define CONCENTRATOR IP(100, 64, 0, 2)
#define KEY_IN 0x01020304U
#define KEY_OUT 0x0a0b0c0dU
#define FOU_PORT_IN 5555
#define FOU_PORT_OUT 6666
#define FOU_SOURCE_PORT 7777
#define VLAN_ID 0x0fff

struct stack {
	const char *name;
	bool bridged;
	uint16_t tag;
	uint16_t session;
	bool gre;
	/* The rest are a tunnel's, and absent as `ip link add` leaves them. */
	bool keyed, fou, auto_port;
	bool inherits_tos, no_discovery, ignores_df;
	uint8_t ttl, tos;
	const struct link_info *bound;
};

extern const struct stack bare, bridge, vlan, tagged_bridge, pppoe, vlan_pppoe,
	gre, keyed_gre, keyed_fou;
/* These, and the other tunnels and underlays. It ends with NULL. */
extern const struct stack *const stacks[];

/*
 * Stacks LAN and WAN on these, of which one at most may lack an Ethernet
 * header, and expires all next hops. Bridges know the hosts of the started
 * `flow`.
 */
void stack_links(const struct flow *flow, const struct stack *lan,
		 const struct stack *wan);
/* For a router that has been reset. */
void link_stacks_reset(void);
const struct stack *stack_of(enum link link);
bool stack_is_ethernet(const struct stack *stack);
uint32_t stack_port(const struct stack *stack, enum link link);
/* The sizes of its headers: Ethernet's to PPPoE's, and the tunnel's. */
uint32_t link_headers(const struct stack *stack);
uint32_t tunnel_headers(const struct stack *stack);

/* Empties rx_demux and tx_encap, as when a bridge forgets its hosts. */
void encap_maps_clear(void);
void nexthops_expire(void);
