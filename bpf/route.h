/* SPDX-License-Identifier: GPL-2.0-only */
/* Next hops: asking the FIB, keeping ARP alive, and leasing the answer. */
#pragma once

#include "maps.h"
#include "wire.h"

struct route {
	struct bpf_fib_lookup fib;
	bool resolved; /* the neighbour's MAC is known */
};

INLINE __u16 link_mtu(void *ctx, __u32 ifindex)
{
	__u32 mtu = 0;

	bpf_check_mtu(ctx, ifindex, &mtu, 0, 0);
	return mtu - 1 < 0xffff ? mtu : 0xffff;
}

/* The kernel obeys a route's MTU, but bpf_fib_lookup only a locked one. */
INLINE void route_apply_mtu(struct route *route, struct xnat_route_key *key)
{
	const __u32 *mtu;

	key->ifindex |= route->fib.ifindex;
	mtu = bpf_map_lookup_elem(&xnat_mtus, key);
	if (mtu && *mtu - 1 < route->fib.mtu_result)
		route->fib.mtu_result = *mtu;
}

/* `class` is IPv4's TOS, or IPv6's IP6_CLASS. */
INLINE void route_ask(struct route *route, __u32 ifindex,
		      const struct xnat_tuple *tuple, __u8 protocol,
		      __u32 class)
{
	const __be16 port_mask = is_icmp(protocol) ? 0 : 0xffff;
	struct bpf_fib_lookup *fib = &route->fib;

	/* An initialiser would leave the rest of each union as it was. */
	__builtin_memset(fib, 0, sizeof(*fib));
	fib->family = AF_INET;
	fib->l4_protocol = protocol;
	fib->sport = tuple->sport & port_mask;
	fib->dport = tuple->dport & port_mask;
	/* Any length makes the lookup report the MTU. */
	fib->tot_len = sizeof(struct iphdr);
	fib->ifindex = ifindex;
	fib->tos = class;
	fib->ipv4_src = tuple->saddr;
	fib->ipv4_dst = tuple->daddr;
}

/* Turns the question into one about what `side` of `addresses` sends. */
INLINE void route_ask_ipv6(struct route *route,
			   const struct xnat_addresses6 *addresses, __u32 side,
			   __u32 class)
{
	route->fib.family = AF_INET6;
	route->fib.flowinfo = class;
	*(struct xnat_address6 *)route->fib.ipv6_src =
		*address6_at(addresses, side);
	*(struct xnat_address6 *)route->fib.ipv6_dst =
		*address6_at(addresses, ~side);
}

/*
 * Whether the kernel would forward the packet. If so, `fib` has the egress, its
 * MTU, and the next hop in place of the destination.
 */
INLINE bool route_answer(struct route *route, void *ctx, __u32 flags)
{
	struct xnat_route_key key = {
		.length = 8 * (sizeof(key) - sizeof(key.length)),
		.ifindex = (route->fib.family & (AF_INET ^ AF_INET6)) *
			   (XNAT_IPV6_ROUTE / (AF_INET ^ AF_INET6)),
		.addr = *(const struct xnat_address6 *)route->fib.ipv6_dst,
	};
	const long result =
		bpf_fib_lookup(ctx, &route->fib, sizeof(route->fib), flags);

	route->resolved = result == BPF_FIB_LKUP_RET_SUCCESS;
	if (result == BPF_FIB_LKUP_RET_NO_NEIGH)
		/* The lookup stopped before it reported the MTU. */
		route->fib.mtu_result = link_mtu(ctx, route->fib.ifindex);
	else if (!route->resolved)
		return false;
	route_apply_mtu(route, &key);
	return true;
}

/* For an IPv4 packet that arrived on `ifindex`. */
INLINE bool route_find(struct route *route, void *ctx, __u32 ifindex,
		       const struct xnat_tuple *tuple, __u8 protocol, __u8 tos)
{
	route_ask(route, ifindex, tuple, protocol, tos);
	return route_answer(route, ctx, 0);
}

INLINE __u32 probe_name(const struct route *route)
{
	const __u32 *hop = route->fib.ipv6_dst;

	return (bpf_ntohl(hop[0] ^ hop[1] ^ hop[2] ^ hop[3]) +
		(route->fib.ifindex << 20) + (route->fib.ifindex >> 12)) *
	       0x9e3779b1U;
}

INLINE struct xnat_probe *probe_find(const struct route *route)
{
	return map_at(&xnat_probes,
		      probe_name(route) >> (32 - XNAT_PROBE_BITS));
}

/*
 * bpf_fib_lookup accepts a stale neighbour and never probes it, so a changed
 * MAC would swallow a flow for good. Now and then, each next hop gets a packet
 * through the neighbour layer.
 */
INLINE bool route_needs_probe(const struct run *run, const struct route *route)
{
	const struct xnat_probe *probe = probe_find(route);

	return !route->resolved || !probe ||
	       probe->nexthop != probe_name(route) ||
	       older_than(probe->when, run->config->probe_interval, run->now);
}

INLINE void route_note_probe(const struct run *run, const struct route *route)
{
	struct xnat_probe *probe = probe_find(route);

	if (probe) {
		probe->nexthop = probe_name(route);
		probe->when = run->now;
	}
}

INLINE void hop_revoke(struct xnat_nexthop *hop)
{
	ONCE(hop->ingress) = 0;
}

/* Only the monitor knows what lies beneath a link. Without it, TC takes over. */
INLINE enum xnat_tx_kind exit_between(const struct run *run,
				      const struct xnat_link *from,
				      const struct xnat_link *to)
{
	if (from->xdp_ingress == XNAT_RX_NONE ||
	    ((from->xdp_ingress == XNAT_RX_LOWER ||
	      to->xdp_egress > XNAT_TX_DIRECT) &&
	     rule_clock() > run->config->monitor_valid_until))
		return XNAT_TX_NONE;
	return to->xdp_egress;
}

INLINE bool lease_holds(__u32 expires, __u32 now)
{
	return expires - now < XNAT_MAX_NEXTHOP_LIFETIME;
}

INLINE bool hop_is_leased(const struct xnat_nexthop *hop, __u32 ifindex,
			  __u32 now)
{
	return ONCE(hop->ingress) == ifindex && lease_holds(hop->expires, now);
}

/* The route must be resolved. The gate opens last, onto a whole hop. */
INLINE void hop_lease(struct xnat_nexthop *hop, const struct run *run,
		      const struct route *route, __u32 ifindex,
		      const struct xnat_link *from, const struct xnat_link *to)
{
	const enum xnat_tx_kind exit = exit_between(run, from, to);

	hop->egress = route->fib.ifindex;
	hop->mtu = route->fib.mtu_result;
	hop->xdp_mtu = exit == XNAT_TX_DIRECT ? route->fib.mtu_result : exit;
	mac_copy(hop->dmac, route->fib.dmac);
	mac_copy(hop->smac, route->fib.smac);
	mac_copy(hop->ingress_mac, from->mac);
	barrier();
	hop->expires = run->now + run->config->nexthop_lifetime;
	barrier();
	ONCE(hop->ingress) = ifindex;
}
