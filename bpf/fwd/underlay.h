/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Routes over links with no Ethernet header, and the route of a tunnel's outer
 * packets.
 */
#pragma once

#include "fwd/nexthop.h"

/* A lookup from this interface is treated like one for the router's own packet. */
#define LOOPBACK_IFINDEX 1

INLINE const struct xnat_tx_encap *tx_encap_find(__u32 ifindex,
						 const __u8 *dmac)
{
	struct xnat_tx_encap_key key = { .ifindex = ifindex };

	if (dmac)
		mac_copy(key.dmac, dmac);
	return bpf_map_lookup_elem(&xnat_ways, &key);
}

/* An outer source that is a LAN's must be translated on a WAN, which only TC does. */
INLINE bool outer_needs_nat(const struct xnat_tunnel_params *params,
			    __u32 underlay)
{
	const struct xnat_link *link = link_find(underlay);
	const struct xnat_addr *own;

	if (!features.nat || !link || link->role != XNAT_WAN)
		return false;
	own = map_at(&xnat_addrs, params->local);
	return !own || own->role == XNAT_LAN;
}

/* Sets how the tunnel's frames leave, and the interface that they must arrive on. */
INLINE void tunnel_set_route(struct xnat_tunnel *tunnel,
			     const struct route *route)
{
	const struct xnat_tx_encap *tx =
		tx_encap_find(route->fib.ifindex, NULL)
			?: tx_encap_find(route->fib.ifindex, route->fib.dmac);

	tunnel->mtu = route->fib.mtu_result - tunnel->params.size;
	if (outer_needs_nat(&tunnel->params, route->fib.ifindex)) {
		tunnel->tx.port = tunnel->lower = 0;
		return;
	}
	tunnel->lower = route->fib.ifindex;
	if (tx && tx->session) {
		tunnel->tx = *tx;
		return;
	}
	mac_copy(tunnel->tx.dmac, route->fib.dmac);
	mac_copy(tunnel->tx.smac, route->fib.smac);
	if (!tx || !route->resolved) {
		tunnel->tx.port = 0;
		return;
	}
	tunnel->tx.tag = tx->tag;
	tunnel->tx.session = 0;
	tunnel->tx.size = tx->size;
	tunnel->tx.port = tx->port;
}

/* The FIB's MTU takes in what the kernel has learnt of the path. */
INLINE void tunnel_refresh(struct xnat_tunnel *tunnel, const struct run *run)
{
	const struct xnat_tunnel_params *params = &tunnel->params;
	const struct xnat_tuple outer = { params->local, params->remote,
					  params->sport, params->dport };
	struct route route;

	route_init(&route, params->bound ?: LOOPBACK_IFINDEX, &outer,
		   params->dport ? IPPROTO_UDP : IPPROTO_GRE, params->tos);
	if (route_lookup(&route, run->ctx,
			 params->bound ? BPF_FIB_LOOKUP_OUTPUT : 0)) {
		tunnel_set_route(tunnel, &route);
	} else {
		tunnel->tx.port = tunnel->lower = 0;
		tunnel->mtu = 0xffff;
	}
	order_stores();
	tunnel->expires = run->nexthop_now + config.nexthop_lifetime;
}

/* A new tunnel has an MTU of 0, and no route yet. */
INLINE bool tunnel_is_fresh(const struct xnat_tunnel *tunnel, __u32 now)
{
	return tunnel->mtu && nexthop_is_fresh(tunnel->expires, now);
}

/* A link with no Ethernet header has one next hop, and no need of its address. */
INLINE void route_apply_link(struct route *route, const struct run *run,
			     const struct xnat_link *to)
{
	struct xnat_tunnel *tunnel;

	if (to->ethernet)
		return;
	route->resolved = true;
	*(struct xnat_address6 *)route->fib.ipv6_dst = (struct xnat_address6){};
	mac_copy(route->fib.smac, &(struct mac){});
	mac_copy(route->fib.dmac, &(struct mac){});
	if (!features.tunnels)
		return;
	tunnel = map_at(&xnat_tunnels, route->fib.ifindex);
	if (!tunnel)
		return;
	if (!tunnel_is_fresh(tunnel, run->nexthop_now))
		tunnel_refresh(tunnel, run);
	if (tunnel->mtu < route->fib.mtu_result)
		route->fib.mtu_result = tunnel->mtu;
}
