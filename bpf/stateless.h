/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Stateless forwarding: the FIB alone decides, and each CPU remembers a few of
 * its answers for a lease. Whatever is in doubt is left to the kernel.
 */
#pragma once

#include "frame.h"
#include "underlay.h"

/* What the FIB is asked about a packet. */
struct question {
	struct xnat_key key;
	const struct xnat_addresses6 *addresses; /* NULL for IPv4 */
	__u32 ifindex;
	__u32 class;
};

/* The kernel's test of an IPv4 source address, by the way back to it. */
INLINE bool source_is_valid(const struct run *run, const struct xnat_link *from,
			    const struct route *forth,
			    const struct question *question)
{
	const struct xnat_key *key = &question->key;
	const struct xnat_tuple reversed = tuple_reversed(&key->tuple);
	struct route back;

	if (!is_unicast(key->tuple.saddr) || !is_unicast(key->tuple.daddr) ||
	    map_at(&xnat_addrs, key->tuple.saddr))
		return false;
	if (!from->rp_filter)
		return true;
	return route_find(&back, run->ctx, forth->fib.ifindex, &reversed,
			  key->protocol, question->class) &&
	       (from->rp_filter != 1 || back.fib.ifindex == question->ifindex);
}

/* Returns the egress, if the packet may go round the kernel. */
INLINE const struct xnat_link *stateless_route(struct route *route,
					       const struct run *run,
					       const struct xnat_link *from,
					       const struct question *question)
{
	const struct xnat_addresses6 *addresses = question->addresses;
	const struct xnat_link *to;

	route_ask(route, question->ifindex, &question->key.tuple,
		  question->key.protocol, question->class);
	if (addresses) {
		if (from->no_ipv6 || !addresses6_are_routable(addresses) ||
		    is_extension_header(question->key.protocol))
			return NULL;
		route_ask_ipv6(route, addresses, 0, question->class);
	}
	if (from->offload != XNAT_OFFLOAD_ALL ||
	    !route_answer(route, run->ctx, 0) ||
	    route->fib.ifindex == question->ifindex)
		return NULL;
	to = link_find(route->fib.ifindex);
	if (!to || to->offload == XNAT_OFFLOAD_NONE ||
	    (!addresses && !source_is_valid(run, from, route, question)))
		return NULL;
	route_fit_link(route, run, to);
	return to;
}

/* Rules and multipath may look at ports, so they are part of the question. */
INLINE void stateless_ask(struct frame *frame, struct question *question)
{
	frame_key_addresses(frame, &question->key);
	if ((frame->protocol != IPPROTO_TCP &&
	     frame->protocol != IPPROTO_UDP) ||
	    frame_is_fragment(frame))
		frame->protocol = 0;
	*(__u32 *)&question->key.tuple.sport =
		frame->protocol ? *(const __u32 *)frame->l4 : 0;
	question->addresses = frame->ipv6 ? &frame->ip6->addresses : NULL;
	question->class = frame_class(frame);
}

INLINE struct xnat_route *remembered_route(const struct xnat_tuple *tuple)
{
	const __u32 mixed = (tuple->saddr + 3 * tuple->daddr +
			     5 * *(const __u32 *)&tuple->sport);

	return map_at(&xnat_routes, (mixed ^ mixed >> 16) * 0x9e3779b1U >>
					    (32 - XNAT_ROUTE_BITS));
}

INLINE bool route_answers(const struct xnat_route *known,
			  const struct question *question, const bool ipv6)
{
	return tuple_equal(&known->tuple, &question->key.tuple) &&
	       *(const __u16 *)&known->protocol ==
		       bpf_htons(question->key.protocol << 8 | ipv6) &&
	       known->class == question->class &&
	       (!ipv6 ||
		addresses6_match(question->addresses, &known->addresses, 0));
}

INLINE bool stateless_renew(struct xnat_route *known, void *ctx, __u32 now,
			    const struct question *question)
{
	const struct xnat_link *from = link_find(question->ifindex);
	const struct xnat_key *key = &question->key;
	const struct xnat_link *to;
	struct route route;
	struct run run;

	if (!from || !run_start(&run, ctx, now))
		return false;
	to = stateless_route(&route, &run, from, question);
	if (!to || route_needs_probe(&run, &route))
		return false;

	known->tuple = key->tuple;
	known->protocol = key->protocol;
	known->ipv6 = key->ipv6;
	known->class = question->class;
	if (question->addresses) {
		known->addresses = *question->addresses;
		known->nexthop.address_sum = addresses6_sum(&known->addresses);
	} else {
		known->nexthop.address_sum = sum_fold(address_sum(&key->tuple));
	}
	hop_lease(&known->nexthop, &run, &route, question->ifindex, from, to);
	return true;
}

/* The frame's leased next hop, if it may go round the kernel. */
INLINE const struct xnat_nexthop *stateless_hop(struct frame *frame, void *ctx)
{
	const __u32 now = clock_now();
	struct question question = {};
	struct xnat_route *known;

	stateless_ask(frame, &question);
	known = remembered_route(&question.key.tuple);
	if (unlikely(!known))
		return NULL;
	if (likely(route_answers(known, &question, frame->ipv6) &&
		   frame_has_lease(frame, &known->nexthop, now)))
		return &known->nexthop;
	frame_find_bridge(frame);
	question.ifindex = frame->gate;
	return stateless_renew(known, ctx, now, &question) ? &known->nexthop
							   : NULL;
}
