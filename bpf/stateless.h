/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Stateless forwarding: the FIB alone decides, and each CPU remembers a few of
 * its answers for a lease. Whatever is in doubt is left to the kernel.
 */
#pragma once

#include "frame.h"
#include "route.h"

/* The kernel's test of a source address, by the way back to it. */
INLINE bool source_is_valid(const struct run *run, const struct xnat_link *from,
			    __u32 ifindex, const struct route *forth,
			    const struct xnat_key *key, __u8 tos)
{
	const struct xnat_tuple reversed = tuple_reversed(&key->tuple);
	struct route back;

	if (!is_unicast(key->tuple.saddr) ||
	    map_at(&xnat_addrs, key->tuple.saddr))
		return false;
	if (!from->rp_filter)
		return true;
	return route_find(&back, run->ctx, forth->fib.ifindex, &reversed,
			  key->protocol, tos) &&
	       (from->rp_filter != 1 || back.fib.ifindex == ifindex);
}

/* Returns the egress, if the packet may go round the kernel. */
INLINE const struct xnat_link *
stateless_route(struct route *route, const struct run *run,
		const struct xnat_link *from, __u32 ifindex,
		const struct xnat_key *key, __u8 tos)
{
	const struct xnat_link *to;

	if (!from->ethernet || !is_unicast(key->tuple.daddr) ||
	    !route_find(route, run->ctx, ifindex, &key->tuple, key->protocol,
			tos) ||
	    route->fib.ifindex == ifindex)
		return NULL;
	to = link_find(route->fib.ifindex);
	if (!to || !to->ethernet ||
	    !source_is_valid(run, from, ifindex, route, key, tos))
		return NULL;
	return to;
}

/* Rules and multipath may look at ports, so they are part of the question. */
INLINE void stateless_key(struct frame *frame, struct xnat_key *key)
{
	key_set_addresses(key, frame->ip);
	if ((frame->protocol != IPPROTO_TCP &&
	     frame->protocol != IPPROTO_UDP) ||
	    frame_is_fragment(frame))
		frame->protocol = 0;
	*(__u32 *)&key->tuple.sport =
		frame->protocol ? *(const __u32 *)frame->l4 : 0;
}

INLINE struct xnat_route *remembered_route(const struct xnat_tuple *tuple)
{
	const __u32 mixed = (tuple->saddr + 3 * tuple->daddr +
			     5 * *(const __u32 *)&tuple->sport);

	return map_at(&xnat_routes, (mixed ^ mixed >> 16) * 0x9e3779b1U >>
					    (32 - XNAT_ROUTE_BITS));
}

INLINE bool stateless_renew(struct xnat_route *known, void *ctx, __u32 ifindex,
			    __u32 now, const struct xnat_key *key, __u8 tos)
{
	const struct xnat_link *from = link_find(ifindex);
	const struct xnat_link *to;
	struct route route;
	struct run run;

	if (!from || !run_start(&run, ctx, now))
		return false;
	to = stateless_route(&route, &run, from, ifindex, key, tos);
	if (!to || route_needs_probe(&run, &route))
		return false;

	known->tuple = key->tuple;
	known->protocol = key->protocol;
	known->tos = tos;
	known->hop.address_sum = sum_fold(address_sum(&key->tuple));
	hop_lease(&known->hop, &run, &route, ifindex, from, to);
	return true;
}

/* Rewrites a plain frame, and sets `*egress`. */
INLINE enum xnat_outcome stateless_carry(struct frame *frame, const void *end,
					 void *ctx, __u32 ifindex, bool xdp,
					 __u32 *egress)
{
	const __u32 now = clock_now();
	const __u8 tos = frame->ip->tos;
	struct xnat_route *known;
	struct xnat_key key = {};
	__u32 mtu;

	stateless_key(frame, &key);
	known = remembered_route(&key.tuple);
	if (unlikely(!known))
		return XNAT_PASS_NEXT_HOP;
	if (unlikely(!tuple_equal(&known->tuple, &key.tuple) ||
		     known->protocol != key.protocol || known->tos != tos ||
		     !hop_is_leased(&known->hop, ifindex, now)) &&
	    !stateless_renew(known, ctx, ifindex, now, &key, tos))
		return XNAT_PASS_NEXT_HOP;

	mtu = xdp ? known->hop.xdp_mtu : known->hop.mtu;
	if (unlikely(!frame_is_sound(frame, known->hop.gate_mac,
				     known->hop.address_sum)))
		return XNAT_PASS_UNUSUAL;
	if (unlikely(frame->length > mtu ||
		     frame_is_unfinished(frame, end, &known->hop)))
		return frame_misfit(frame, end, &known->hop, mtu);
	frame_forward(frame, &known->hop, TTL_DELTA);
	*egress = known->hop.egress;
	return XNAT_CONTINUE;
}
