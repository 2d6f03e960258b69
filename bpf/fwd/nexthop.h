/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The next-hop cache. An entry holds a FIB lookup's result for a short time, for
 * packets from one ingress interface. Its clock is the run's `nexthop_now`.
 */
#pragma once

#include "fwd/fib.h"
#include "table/flow.h"

INLINE __u32 probe_hash(const struct route *route)
{
	const __u32 *addr = route->fib.ipv6_dst;

	return (bpf_ntohl(addr[0] ^ addr[1] ^ addr[2] ^ addr[3]) +
		(route->fib.ifindex << 20) + (route->fib.ifindex >> 12)) *
	       0x9e3779b1U;
}

INLINE struct xnat_probe *probe_find(const struct route *route)
{
	return map_at(&xnat_probes,
		      probe_hash(route) >> (32 - XNAT_PROBE_BITS));
}

/*
 * bpf_fib_lookup accepts a stale neighbour and never probes it, so a flow would be
 * lost for good when a MAC changed. Every 2 s, one packet to each next hop
 * therefore goes through the neighbour layer.
 */
INLINE bool neigh_needs_probe(const struct run *run, const struct route *route)
{
	const struct xnat_probe *probe = probe_find(route);

	return !route->resolved || !probe ||
	       probe->nexthop != probe_hash(route) ||
	       older_than(probe->when, config.probe_interval, run->now);
}

INLINE void neigh_mark_probed(const struct run *run, const struct route *route)
{
	struct xnat_probe *probe = probe_find(route);

	if (probe) {
		probe->nexthop = probe_hash(route);
		probe->when = run->now;
	}
}

/* Only the monitor knows a link's lower devices. If it is gone, TC takes over. */
INLINE enum xnat_tx_kind tx_kind_between(const struct xnat_link *from,
					 const struct xnat_link *to)
{
	if (from->xdp_ingress == XNAT_RX_NONE ||
	    ((from->xdp_ingress == XNAT_RX_LOWER ||
	      to->xdp_egress > XNAT_TX_DIRECT) &&
	     rule_clock() > config.monitor_valid_until))
		return XNAT_TX_NONE;
	return to->xdp_egress;
}

INLINE bool nexthop_is_fresh(__u32 expires, __u32 now)
{
	return expires - now < XNAT_MAX_NEXTHOP_LIFETIME;
}

INLINE bool nexthop_is_valid(const struct xnat_nexthop *nexthop, __u32 ifindex,
			     __u32 now)
{
	return ONCE(nexthop->ingress) == ifindex &&
	       nexthop_is_fresh(nexthop->expires, now);
}

INLINE bool nexthop_has_route(const struct xnat_nexthop *nexthop, __u32 ifindex,
			      __u32 now)
{
	return (ONCE(nexthop->ingress) & ~XNAT_TRACK) == ifindex &&
	       nexthop_is_fresh(nexthop->expires, now);
}

/* The route must be resolved. `ingress` is written last, and makes the entry valid. */
INLINE void nexthop_set(struct xnat_nexthop *nexthop, __u32 expires,
			const struct route *route, __u32 ingress,
			const struct xnat_link *from,
			const struct xnat_link *to)
{
	const enum xnat_tx_kind tx_kind = tx_kind_between(from, to);

	nexthop->egress = route->fib.ifindex;
	nexthop->mtu = route->fib.mtu_result;
	nexthop->xdp_mtu =
		tx_kind == XNAT_TX_DIRECT ? route->fib.mtu_result : tx_kind;
	mac_copy(nexthop->dmac, route->fib.dmac);
	mac_copy(nexthop->smac, route->fib.smac);
	mac_copy(nexthop->ingress_mac, from->mac);
	order_stores();
	nexthop->expires = expires;
	order_stores();
	ONCE(nexthop->ingress) = ingress;
}

INLINE void route_from_nexthop(struct route *route,
			       const struct xnat_nexthop *nexthop)
{
	route->fib.ifindex = nexthop->egress;
	route->fib.mtu_result = nexthop->mtu;
	mac_copy(route->fib.dmac, nexthop->dmac);
	mac_copy(route->fib.smac, nexthop->smac);
	route->resolved = true;
}
