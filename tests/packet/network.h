/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The router's surroundings. The veths are there for bpf_fib_lookup to find:
 * no program is attached to them, and only replayed fragments reach them.
 *
 *   C1 C2 ------ LAN  192.168.1.1 -+- 203.0.113.2 WAN -- GATEWAY -- S1 S2
 *   FAR -- C2 --/                  |                 (MTU 1400)
 *   C3 -------- LAN2 192.168.2.1 -+- 172.17.0.1 OTHER -- GUEST
 *                                                 (not xnat's)
 *
 * Each node has an IPv6 address too, and goes by its IPv4 one in both.
 */
#pragma once

#include <linux/if_ether.h>

#include "test.h"

/* Addresses and ports are in the host's byte order throughout. */
#define IP(a, b, c, d) ((uint32_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))

#define R_LAN IP(192, 168, 1, 1)
#define C1 IP(192, 168, 1, 10)
#define C2 IP(192, 168, 1, 11)
#define C3 IP(192, 168, 2, 10)
#define FAR IP(10, 9, 0, 10)
#define GUEST IP(172, 17, 0, 10)
#define W IP(203, 0, 113, 2)
#define GATEWAY IP(203, 0, 113, 1)
#define GATEWAY2 IP(203, 0, 113, 254)
#define S1 IP(198, 51, 100, 1)
#define S2 IP(198, 51, 100, 2)

#define WAN_MTU 1400
#define ADDRESS6_SIZE 16

enum link {
	LAN,
	LAN2,
	WAN,
	OTHER,
	LINKS,
	ROUTER = LINKS, /* where the router's own packets come from */
};

struct link_info {
	const char *name;
	uint32_t addr;
	uint32_t mtu;
	uint32_t ifindex;
};

struct next_hop {
	enum link link;
	uint32_t addr;
};

extern struct link_info links[LINKS];
/* The port under every link that a test stacks. */
extern struct link_info trunk;

/* Says why, if there is no empty namespace to build in. */
bool network_create(void);
void network_destroy(void);
/* Undoes a test's changes to the routes, and closes its services. */
void network_reset(void);

/* Every node's MAC is made of its address. */
void mac_of(uint32_t addr, uint8_t mac[ETH_ALEN]);
/* 2001:db8, the node's IPv4 address, and an interface id that all share. */
void address6_of(uint32_t addr, uint8_t address[ADDRESS6_SIZE]);
/* The node whose /64 has the address, or else S1. */
uint32_t node_at(const uint8_t address[ADDRESS6_SIZE]);
/* Fails the test, with the remedy, if the links cannot forward IPv6. */
void network_need_ipv6(void);
bool is_routers(uint32_t addr);
/* From the tests' own copy of the routes. */
struct next_hop next_hop_to(uint32_t addr);
/* Routes one host through a neighbour, in the kernel and in the copy. */
void route_host(uint32_t host, uint32_t via);
/* A socket of the router's, listening on all of its addresses. */
void service_open(uint8_t protocol, uint16_t port);
