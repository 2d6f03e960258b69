/* SPDX-License-Identifier: GPL-2.0-only */
/* FIB lookups. */
#pragma once

#include "table/maps.h"

struct route {
	struct bpf_fib_lookup fib __attribute__((aligned(8)));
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
INLINE void route_init(struct route *route, __u32 ifindex,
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

/* Turns the query into one for the IPv6 packets that `side` of `addresses` sends. */
INLINE void route_set_ipv6(struct route *route,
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
INLINE bool route_lookup(struct route *route, void *ctx, __u32 flags)
{
	struct xnat_route_key key __attribute__((aligned(8)));
	long result;

	verifier_merge();
	TWO_WORDS(&key) = 8 * (sizeof(key) - sizeof(key.length));
	if (features.ipv6 && route->fib.family == AF_INET6)
		key.ifindex = XNAT_IPV6_ROUTE;
	words_copy(&key.addr, route->fib.ipv6_dst, sizeof(key.addr));
	result = bpf_fib_lookup(ctx, &route->fib, sizeof(route->fib), flags);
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
INLINE bool route_lookup_ipv4(struct route *route, void *ctx, __u32 ifindex,
			      const struct xnat_tuple *tuple, __u8 protocol,
			      __u8 tos)
{
	route_init(route, ifindex, tuple, protocol, tos);
	return route_lookup(route, ctx, 0);
}
