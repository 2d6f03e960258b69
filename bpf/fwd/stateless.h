/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Stateless forwarding: the FIB alone decides, and each CPU caches a few of its
 * results. Whatever is in doubt is left to the kernel.
 */
#pragma once

#include "fwd/fastpath.h"
#include "fwd/underlay.h"

struct route_query {
	struct xnat_key key;
	const struct xnat_addresses6 *addresses; /* NULL for IPv4 */
	__u32 ifindex;
	__u32 class;
};

/* The kernel's reverse-path check of an IPv4 source address. */
INLINE bool source_is_valid(const struct run *run, const struct xnat_link *from,
			    const struct route *forth,
			    const struct route_query *query)
{
	const struct xnat_key *key = &query->key;
	const struct xnat_tuple reversed = tuple_reversed(&key->tuple);
	struct route back;

	if (!is_unicast(key->tuple.saddr) || !is_unicast(key->tuple.daddr) ||
	    map_at(&xnat_addrs, key->tuple.saddr))
		return false;
	if (!from->rp_filter)
		return true;
	return route_lookup_ipv4(&back, run->ctx, forth->fib.ifindex, &reversed,
				 key->protocol, query->class) &&
	       (from->rp_filter != 1 || back.fib.ifindex == query->ifindex);
}

/* Returns the egress, if the packet may bypass the kernel. */
INLINE const struct xnat_link *stateless_route(struct route *route,
					       const struct run *run,
					       const struct xnat_link *from,
					       const struct route_query *query)
{
	const struct xnat_addresses6 *addresses = query->addresses;
	const struct xnat_link *to;

	route_init(route, query->ifindex, &query->key.tuple,
		   query->key.protocol, query->class);
	if (addresses) {
		if (from->no_ipv6 || !addresses6_are_routable(addresses) ||
		    is_extension_header(query->key.protocol))
			return NULL;
		route_set_ipv6(route, addresses, 0, query->class);
	}
	if (from->offload != XNAT_OFFLOAD_ALL ||
	    !route_lookup(route, run->ctx, 0) ||
	    route->fib.ifindex == query->ifindex)
		return NULL;
	to = link_find(route->fib.ifindex);
	if (!to || to->offload == XNAT_OFFLOAD_NONE ||
	    (!addresses && !source_is_valid(run, from, route, query)))
		return NULL;
	route_apply_link(route, run, to);
	return to;
}

/* Policy rules and multipath may look at ports, so the query has them. */
INLINE void stateless_query(struct frame *frame, struct route_query *query)
{
	if (frame->ipv6)
		key_set_addresses6(&query->key, frame->ip6);
	else
		key_set_addresses(&query->key, frame->ip);
	if ((frame->protocol != IPPROTO_TCP &&
	     frame->protocol != IPPROTO_UDP) ||
	    frame_is_fragment(frame))
		frame->protocol = 0;
	*(__u32 *)&query->key.tuple.sport =
		frame->protocol ? *(const __u32 *)frame->l4 : 0;
	query->addresses = frame->ipv6 ? &frame->ip6->addresses : NULL;
	query->class = frame_class(frame);
}

INLINE struct xnat_route *route_cache_slot(const struct xnat_tuple *tuple)
{
	const __u32 mixed = (tuple->saddr + 3 * tuple->daddr +
			     5 * *(const __u32 *)&tuple->sport);

	return map_at(&xnat_routes, (mixed ^ mixed >> 16) * 0x9e3779b1U >>
					    (32 - XNAT_ROUTE_BITS));
}

INLINE bool route_cache_matches(const struct xnat_route *cached,
				const struct route_query *query,
				const bool ipv6)
{
	return tuple_equal(&cached->tuple, &query->key.tuple) &&
	       *(const __u16 *)&cached->protocol ==
		       bpf_htons(query->key.protocol << 8 | ipv6) &&
	       cached->class == query->class &&
	       (!ipv6 ||
		addresses6_match(query->addresses, &cached->addresses, 0));
}

INLINE bool route_cache_refresh(struct xnat_route *cached, void *ctx,
				const struct route_query *query)
{
	const struct xnat_link *from = link_find(query->ifindex);
	const struct xnat_key *key = &query->key;
	const struct xnat_link *to;
	const struct run run = run_start(ctx);
	struct route route;

	if (!from)
		return false;
	to = stateless_route(&route, &run, from, query);
	if (!to || neigh_needs_probe(&run, &route))
		return false;

	cached->tuple = key->tuple;
	cached->protocol = key->protocol;
	cached->ipv6 = key->ipv6;
	cached->class = query->class;
	if (query->addresses) {
		cached->addresses = *query->addresses;
		cached->nexthop.address_sum =
			addresses6_sum(&cached->addresses);
	} else {
		cached->nexthop.address_sum =
			sum_fold(address_sum(&key->tuple));
	}
	nexthop_set(&cached->nexthop, run.nexthop_now + config.nexthop_lifetime,
		    &route, query->ifindex, from, to);
	return true;
}

/* The frame's next hop, if it may bypass the kernel. */
INLINE const struct xnat_nexthop *stateless_nexthop(struct frame *frame,
						    void *ctx)
{
	const __u32 now = nexthop_clock();
	struct route_query query = {};
	struct xnat_route *cached;

	stateless_query(frame, &query);
	cached = route_cache_slot(&query.key.tuple);
	if (unlikely(!cached))
		return NULL;
	if (likely(route_cache_matches(cached, &query, frame->ipv6) &&
		   frame_has_nexthop(frame, &cached->nexthop, now)))
		return &cached->nexthop;
	frame_find_bridge(frame);
	query.ifindex = frame->iif;
	return route_cache_refresh(cached, ctx, &query) ? &cached->nexthop
							: NULL;
}
