/* SPDX-License-Identifier: GPL-2.0-only */
/* Routes over links with no Ethernet header, and a tunnel's route beneath. */
#pragma once

#include "route.h"

/* Lookups from here are judged as those of the router's own packets are. */
#define LOOPBACK_IFINDEX 1

INLINE const struct xnat_tx_encap *way_find(__u32 ifindex, const __u8 *station)
{
	struct xnat_tx_encap_key key = { .ifindex = ifindex };

	if (station)
		mac_copy(key.dmac, station);
	return bpf_map_lookup_elem(&xnat_ways, &key);
}

/* A LAN's address must be translated on a WAN, which only TC does for the router. */
INLINE bool outer_needs_nat(const struct xnat_tunnel_params *form,
			    __u32 underlay)
{
	const struct xnat_link *link = link_find(underlay);
	const struct xnat_addr *own;

	if (!features.nat || !link || link->role != XNAT_WAN)
		return false;
	own = map_at(&xnat_addrs, form->local);
	return !own || own->role == XNAT_LAN;
}

/* Sets the way, and the gate that the far end's packets must come by. */
INLINE void tunnel_follow(struct xnat_tunnel *tunnel, const struct route *route)
{
	const struct xnat_tx_encap *way =
		way_find(route->fib.ifindex, NULL)
			?: way_find(route->fib.ifindex, route->fib.dmac);

	tunnel->mtu = route->fib.mtu_result - tunnel->params.size;
	if (outer_needs_nat(&tunnel->params, route->fib.ifindex)) {
		tunnel->tx.port = tunnel->lower = 0;
		return;
	}
	tunnel->lower = route->fib.ifindex;
	if (way && way->session) {
		tunnel->tx = *way;
		return;
	}
	mac_copy(tunnel->tx.dmac, route->fib.dmac);
	mac_copy(tunnel->tx.smac, route->fib.smac);
	if (!way || !route->resolved) {
		tunnel->tx.port = 0;
		return;
	}
	tunnel->tx.tag = way->tag;
	tunnel->tx.session = 0;
	tunnel->tx.size = way->size;
	tunnel->tx.port = way->port;
}

/* The FIB's MTU takes in what the kernel has learnt of the path. */
INLINE void tunnel_renew(struct xnat_tunnel *tunnel, const struct run *run)
{
	const struct xnat_tunnel_params *form = &tunnel->params;
	const struct xnat_tuple outer = { form->local, form->remote,
					  form->sport, form->dport };
	struct route route;

	route_ask(&route, form->bound ?: LOOPBACK_IFINDEX, &outer,
		  form->dport ? IPPROTO_UDP : IPPROTO_GRE, form->tos);
	if (route_answer(&route, run->ctx,
			 form->bound ? BPF_FIB_LOOKUP_OUTPUT : 0)) {
		tunnel_follow(tunnel, &route);
	} else {
		tunnel->tx.port = tunnel->lower = 0;
		tunnel->mtu = 0xffff;
	}
	barrier();
	tunnel->expires = run->now + run->config->nexthop_lifetime;
}

/* A new one has no lease, whatever the clock says. */
INLINE bool tunnel_is_leased(const struct xnat_tunnel *tunnel, __u32 now)
{
	return tunnel->mtu && lease_holds(tunnel->expires, now);
}

/* A link with no Ethernet header has one next hop, and no need of its address. */
INLINE void route_fit_link(struct route *route, const struct run *run,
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
	if (!tunnel_is_leased(tunnel, run->now))
		tunnel_renew(tunnel, run);
	if (tunnel->mtu < route->fib.mtu_result)
		route->fib.mtu_result = tunnel->mtu;
}
