// SPDX-License-Identifier: GPL-2.0-only
/* Filling the encapsulation maps as the monitor would. */
#include "link_stack.h"

#include <arpa/inet.h>

#include <bpf/bpf.h>

#include "clock.h"
#include "map_edit.h"
#include "router.h"

#define GRE_KEY_FLAG 0x2000
#define SESSION 0x1a2b

/* clang-format off */
const struct stack bare = { .name = "Ethernet" };
const struct stack bridge = { "bridge", .bridged = true };
const struct stack vlan = { "VLAN", .tag = 0xa064 };
const struct stack tagged_bridge = { "tagged bridge", .bridged = true, .tag = 7 };
const struct stack pppoe = { "PPPoE", .session = SESSION };
const struct stack vlan_pppoe = { "PPPoE on a VLAN", .tag = 4094, .session = SESSION };
const struct stack gre = { "GRE", .gre = true };
const struct stack keyed_gre = { "keyed GRE", .gre = true, .keyed = true };
const struct stack keyed_fou = { "keyed FOU", .gre = true, .keyed = true, .fou = true };

const struct stack *const stacks[] = {
	&bare, &bridge, &vlan, &tagged_bridge, &pppoe, &vlan_pppoe,
	&gre, &keyed_gre, &keyed_fou,
	&(const struct stack){ "FOU", .gre = true, .fou = true },
	&(const struct stack){ "GRE on a bridge", .bridged = true, .gre = true },
	&(const struct stack){ "keyed GRE on a VLAN", .tag = 35, .gre = true, .keyed = true },
	&(const struct stack){ "GRE on PPPoE", .session = SESSION, .gre = true },
	&(const struct stack){ "keyed FOU on PPPoE on a VLAN", .tag = 35,
		.session = SESSION, .gre = true, .keyed = true, .fou = true },
	NULL,
};
/* clang-format on */

static const struct stack *stacked[LINKS];

void link_stacks_reset(void)
{
	memset(stacked, 0, sizeof(stacked));
}

const struct stack *stack_of(enum link link)
{
	return stacked[link] ?: &bare;
}

bool stack_is_ethernet(const struct stack *stack)
{
	return !stack->session && !stack->gre;
}

static bool is_on_trunk(const struct stack *stack)
{
	return stack->bridged || stack->tag || stack->session;
}

uint32_t stack_port(const struct stack *stack, enum link link)
{
	if (is_on_trunk(stack))
		return trunk.ifindex;
	return links[stack->gre ? OTHER : link].ifindex;
}

uint32_t link_headers(const struct stack *stack)
{
	return ETH_HLEN + (stack->tag ? 4 : 0) + (stack->session ? 8 : 0);
}

uint32_t tunnel_headers(const struct stack *stack)
{
	return stack->gre ? IP_HEADER + 8 * stack->fou + 4 + 4 * stack->keyed
			  : 0;
}

static void put(enum map map, const void *key, const void *value)
{
	must(bpf_map_update_elem(router.maps.fd[map], key, value, BPF_NOEXIST));
}

static void add_rx_demux(const struct stack *stack, enum link link,
			 uint32_t peer)
{
	struct xnat_rx_demux_key key = { .port = trunk.ifindex,
					 .vlan = htons(stack->tag & VLAN_ID),
					 .session = htons(stack->session) };
	struct xnat_rx_demux demux = { .ifindex = links[link].ifindex,
				       .size = (uint16_t)link_headers(stack) };

	if (stack->session || stack->bridged)
		mac_of(stack->session ? CONCENTRATOR : peer, key.smac);
	mac_of(links[link].addr, demux.mac);
	put(MAP_RX_DEMUX, &key, &demux);
}

static void add_tx_encap(const struct stack *stack, enum link link,
			 uint32_t peer)
{
	struct xnat_tx_encap_key key = { .ifindex = links[link].ifindex };
	struct xnat_tx_encap encap = { .port = stack_port(stack, link),
				       .tag = htons(stack->tag),
				       .session = htons(stack->session),
				       .size = link_headers(stack) };

	if (stack->bridged)
		mac_of(peer, key.dmac);
	if (stack->session) {
		mac_of(CONCENTRATOR, encap.dmac);
		mac_of(links[link].addr, encap.smac);
	}
	put(MAP_TX_ENCAP, &key, &encap);
}

static struct xnat_tunnel_params params_of(const struct stack *stack)
{
	uint8_t addresses[8];

	put32(addresses, links[OTHER].addr);
	put32(addresses + 4, FAR_END);
	return (struct xnat_tunnel_params){
		.local = htonl(links[OTHER].addr),
		.remote = htonl(FAR_END),
		.key = htonl(stack->keyed ? KEY_OUT : 0),
		.bound = stack->bound ? stack->bound->ifindex : 0,
		.sport = htons(stack->fou && !stack->auto_port ? FOU_SOURCE_PORT
							       : 0),
		.dport = htons(stack->fou ? FOU_PORT_OUT : 0),
		.flags = htons(stack->keyed ? GRE_KEY_FLAG : 0),
		.df = htons(stack->no_discovery ? 0 : DONT_FRAGMENT),
		.inherited_df = htons(stack->ignores_df ? 0 : DONT_FRAGMENT),
		.sum = htons(sum(0, addresses, sizeof(addresses))),
		.tos = stack->tos,
		.inherited_tos = stack->inherits_tos ? DIFFSERV_CLASS : 0,
		.ttl = stack->ttl,
		.size = (uint8_t)tunnel_headers(stack),
	};
}

static void add_tunnel(const struct stack *stack, enum link link)
{
	const struct xnat_tunnel tunnel = { .params = params_of(stack),
					    .expires = time_past(),
					    .next_id = 0xfffe };
	const struct xnat_tunnel_key key = {
		.remote = tunnel.params.remote,
		.local = tunnel.params.local,
		.key = htonl(stack->keyed ? KEY_IN : 0),
		.port = htons(stack->fou ? FOU_PORT_IN : 0),
		.flags = tunnel.params.flags,
	};
	const struct xnat_tunnel_demux demux = { links[link].ifindex,
						 tunnel.params.size };

	route_host(FAR_END, GUEST);
	put(MAP_TUNNELS, &links[link].ifindex, &tunnel);
	put(MAP_TUNNEL_IDS, &key, &demux);
}

static enum xnat_tx_kind tx_kind_of(const struct stack *stack)
{
	if (stack->gre)
		return XNAT_TX_TUNNEL;
	if (stack->bridged)
		return XNAT_TX_BRIDGE;
	return is_on_trunk(stack) ? XNAT_TX_ENCAP : XNAT_TX_DIRECT;
}

static void stack_link(enum link link, const struct stack *stack, uint32_t host)
{
	const uint32_t peer = stack->gre ? GUEST : next_hop_to(host).addr;
	const enum link lower = stack->gre ? OTHER : link;
	struct xnat_link *entry = &router.links[link];

	stacked[link] = stack;
	entry->ethernet = stack_is_ethernet(stack);
	entry->xdp_egress = tx_kind_of(stack);
	entry->xdp_ingress = entry->xdp_egress == XNAT_TX_DIRECT
				     ? XNAT_RX_DIRECT
				     : XNAT_RX_LOWER;
	memset(entry->mac, 0, sizeof(entry->mac));
	if (entry->ethernet)
		mac_of(links[link].addr, entry->mac);
	if (stack->gre)
		add_tunnel(stack, link);
	if (is_on_trunk(stack))
		add_rx_demux(stack, lower, peer);
	if (entry->xdp_egress != XNAT_TX_DIRECT)
		add_tx_encap(stack, lower, peer);
}

static void expire_route(void *value)
{
	((struct xnat_route *)value)->nexthop.ingress = 0;
}

static void expire_half(void *value)
{
	((struct xnat_half *)value)->nexthop.ingress = 0;
}

void nexthops_expire(void)
{
	entries_edit(MAP_HALVES, expire_half);
	entries_edit(MAP_ROUTES, expire_route);
}

void encap_maps_clear(void)
{
	entries_clear(MAP_ENCAP_CACHE);
	entries_clear(MAP_RX_DEMUX);
	entries_clear(MAP_TX_ENCAP);
}

/* The first packet to a next hop is TC's, even where there is no ARP to drive. */
static void probe_with(struct packet packet)
{
	struct frame frame;
	struct trace trace;

	frame_arriving(&frame, &packet);
	inject_at_ingress(&trace, &frame, packet.link);
	assert_int_equal(trace.counted.outcome[XNAT_BY_TC].packets, 1);
	nexthops_expire();
}

void stack_links(const struct flow *flow, const struct stack *lan,
		 const struct stack *wan)
{
	assert_true(stack_is_ethernet(lan) || stack_is_ethernet(wan));
	encap_maps_clear();
	entries_clear(MAP_TUNNELS);
	entries_clear(MAP_TUNNEL_IDS);
	stack_link(LAN, lan, flow->inside.addr);
	stack_link(WAN, wan, flow->remote.addr);
	router.config.monitor_valid_until = UINT32_MAX;
	router_publish();
	nexthops_expire();
	if (!stack_is_ethernet(wan))
		probe_with(outward(flow));
	if (!stack_is_ethernet(lan))
		probe_with(inward(flow));
}
