/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * TC ingress, for a packet of a known flow. If the flow is offloaded, this
 * forwards the packet. Otherwise it translates the destination and passes the
 * packet to the kernel.
 */
#pragma once

#include "fwd/offload.h"
#include "nat/track.h"
#include "tc/translate.h"
#include "tc/ingress_new.h"
#include "tc/mss.h"

/* Ends a flow whose forward has expired, and tells whether it did. */
INLINE bool ingress_rule_has_expired(const struct tc_ctx *ctx)
{
	struct rule_check *rule = &ctx->scratch->ingress.rule;
	struct xnat_flow *flow = ctx->ref.flow;
	const void *rules;

	if (!flow_rule_may_expire(flow))
		return false;
	rule->key = flow->key[XNAT_OUTSIDE];
	if (flow->kind == XNAT_HAIRPIN)
		rule->key = flow->key[XNAT_INSIDE];
	rule->found.origin = XNAT_OUTBOUND;
	verifier_merge();
	rules = rules_index();
	if (rules)
		rule_find_inbound(rules, &rule->key, true, rule_clock(),
				  &rule->found);
	verifier_merge();
	return rule->found.origin != XNAT_FORWARD && flow_kill(&ctx->ref);
}

/* An error belongs to a flow if it goes back to the quoted packet's sender. */
INLINE bool ingress_find_flow(struct tc_ctx *ctx)
{
	const struct packet *packet = ctx->packet;

	ctx->request->key = packet->key;
	if (packet->kind == PACKET_ERROR) {
		if (packet->icmp_type == ICMP_REDIRECT ||
		    packet->quote.tuple.saddr != packet->key.tuple.daddr)
			return false;
		ctx->request->key = key_reversed(&packet->quote);
	} else if (packet->kind != PACKET_FLOW) {
		return false;
	}
	return tc_find_flow(ctx, &ctx->request->key) &&
	       sender_end(&ctx->ref)->role == ctx->hook->in.role &&
	       flow_matches_packet(ctx) && !ingress_rule_has_expired(ctx);
}

/*
 * A flow's packets must arrive on the interface where the kernel accepted them, or
 * on the one that the route back to their sender has moved to.
 */
INLINE bool ingress_iif_is_valid(struct tc_ctx *ctx)
{
	struct route *route = &ctx->scratch->ingress.route;
	struct xnat_flow_end *end = sender_end(&ctx->ref);
	const __u32 expected = end->ifindex;

	if (!expected || expected == ctx->hook->iif)
		return true;
	if (ctx->hook->in.offload == XNAT_OFFLOAD_NONE ||
	    !flow_route(route, &ctx->run, &ctx->ref, ctx->ref.half->side ^ 1,
			receiver_end(&ctx->ref)->ifindex, ctx->packet->class) ||
	    route->fib.ifindex != ctx->hook->iif)
		return false;
	end->ifindex = ctx->hook->iif;
	return true;
}

/*
 * The route no longer leads to an interface that the flow may use. A connection that has
 * moved to another WAN is reset from here, since the firewall may call its packets invalid.
 */
INLINE enum xnat_outcome ingress_lost_route(struct tc_ctx *ctx,
					    const struct xnat_link *to)
{
	/* The monitor may yet find that this is the flow's own, made anew. */
	if (is_unknown_ifindex(ctx->scratch->ingress.route.fib.ifindex))
		return XNAT_UP_NO_ROUTE;
	ctx->scratch->outcome = XNAT_UP_NO_ROUTE;
	if (ctx->ref.flow->kind == XNAT_NAT && to && to->role == XNAT_WAN) {
		/* A LAN that is down leaves its hosts to the default route. */
		if (ctx->ref.half->side == XNAT_OUTSIDE)
			return XNAT_DROP_NO_ROUTE;
		/* A DHCP client may be about to put the same address back. */
		if (!to->addr)
			return XNAT_DROP_NO_ADDRESS;
		if (packet_may_be_reset(ctx->packet) &&
		    ctx->ref.flow->origin != XNAT_NETFILTER)
			ctx->scratch->outcome = XNAT_DROP_FLOW_ENDED;
	}
	verifier_merge();
	flow_kill(&ctx->ref);
	return ctx->scratch->outcome;
}

/* An error does not keep its flow alive, and a datagram does so only once. */
INLINE bool ingress_was_tracked(const struct tc_ctx *ctx)
{
	return ctx->packet->kind == PACKET_FLOW &&
	       !is_later_fragment(ctx->packet);
}

/* Finds the next hop of an offloaded flow's packet, and caches it. */
INLINE enum xnat_outcome ingress_route(struct tc_ctx *ctx)
{
	struct route *route = &ctx->scratch->ingress.route;
	const struct flow_ref *ref = &ctx->ref;
	const struct xnat_link *to;

	if (nexthop_has_route(&ref->half->nexthop, ctx->hook->iif,
			      ctx->run.nexthop_now)) {
		route_from_nexthop(route, &ref->half->nexthop);
		if (ingress_was_tracked(ctx))
			flow_release_nexthop(ref, &ctx->run, ctx->hook->iif);
		return XNAT_CONTINUE;
	}
	if (!flow_route(route, &ctx->run, ref, ref->half->side, ctx->hook->iif,
			ctx->packet->class))
		return XNAT_UP_NO_ROUTE;
	to = link_find(route->fib.ifindex);
	if (!to || !flow_may_leave_by(ref, to))
		return ingress_lost_route(ctx, to);

	route_apply_link(route, &ctx->run, to);
	verifier_merge();
	ctx->scratch->ingress.probe = neigh_needs_probe(&ctx->run, route);
	if (route->resolved && ingress_was_tracked(ctx))
		flow_set_nexthop(ref, &ctx->run, route, ctx->hook->iif,
				 &ctx->hook->in, to);
	return XNAT_CONTINUE;
}

/* From a WAN, a bare SYN is an answer only in a simultaneous open. */
INLINE bool syn_is_trusted(const struct flow_ref *ref, __u8 tcp_flags)
{
	return ref->flow->flags & XNAT_TRUSTED &&
	       (ref->half->side == XNAT_INSIDE || tcp_flags & TCP_ACK ||
		ref->flow->state == XNAT_OPENING);
}

/* Tracks the packet in its flow, and returns whether the flow is offloaded for it. */
INLINE bool ingress_track(struct tc_ctx *ctx)
{
	const struct packet *packet = ctx->packet;
	const struct flow_ref *ref = &ctx->ref;

	if (packet->kind == PACKET_ERROR) {
		/* Conntrack could make nothing of one that is about a hairpin. */
		if (ref->flow->kind == XNAT_HAIRPIN)
			return receiver_end(ref)->ifindex;
		return flow_is_offloaded(ref->flow) &&
		       (packet->key.ipv6 ||
			is_unicast(packet->key.tuple.saddr));
	}
	if (is_later_fragment(packet) ||
	    (packet->fragment && ctx->scratch->fragment.datagram.begun))
		return ctx->scratch->fragment.datagram.offloaded &&
		       sender_end(ref)->ifindex;
	if (features.lengths.trust && ctx->hook->in.no_trust &&
	    syn_reopens_flow(ref, packet->tcp_flags))
		ref->flow->flags &= ~XNAT_TRUSTED;
	flow_track_any(&ctx->run, ref, packet->tcp_flags);
	if (*sender_recheck(ref) == XNAT_RECHECK_ARMED)
		*sender_recheck(ref) = XNAT_RECHECK_SENT;
	verifier_merge();
	/* The firewall sees every SYN that is not trusted. */
	return (!(packet->tcp_flags & TCP_SYN) ||
		syn_is_trusted(ref, packet->tcp_flags)) &&
	       flow_may_bypass(&ctx->run, ref);
}

/* Returns XNAT_CONTINUE if the packet is to bypass the kernel, and otherwise why not. */
INLINE enum xnat_outcome ingress_choose_path(struct tc_ctx *ctx)
{
	const struct route *route = &ctx->scratch->ingress.route;
	enum xnat_outcome outcome;

	if (!ingress_iif_is_valid(ctx)) {
		/* Or egress would take it for the work of netfilter's DNAT. */
		if (features.lengths.trust &&
		    ctx->ref.flow->flags & XNAT_TRUSTED)
			sender_end(&ctx->ref)->has_sent = 1;
		return XNAT_UP_NOT_CARRIED;
	}
	if (!ingress_track(ctx))
		return XNAT_UP_NOT_CARRIED;
	outcome = packet_needs_kernel(ctx->packet);
	if (outcome == XNAT_CONTINUE)
		outcome = ingress_route(ctx);
	if (stage(ctx, outcome) &&
	    ctx->packet->largest > route->fib.mtu_result &&
	    !may_refragment(ctx->skb, ctx->packet, route))
		return XNAT_UP_TOO_BIG;
	return ctx->scratch->outcome;
}

/*
 * Whether the packet would be let in even with no flow. Conntrack may have
 * forgotten this one, and could never pair the two directions of PPTP's GRE.
 */
INLINE bool flow_needs_mark(const struct xnat_flow *flow)
{
	return flow->kind != XNAT_LOCAL &&
	       (features.mark_replies || flow->origin != XNAT_OUTBOUND ||
		features.filtering != XNAT_FILTER_ADDRESS_PORT ||
		flow->key[XNAT_INSIDE].protocol == IPPROTO_GRE);
}

/*
 * For a packet that goes to the kernel: tells whether its destination is to be
 * translated now. Egress translates its source.
 */
INLINE bool ingress_prepare_dnat(const struct tc_ctx *ctx)
{
	const struct xnat_flow *flow = ctx->ref.flow;
	const struct xnat_key *key = &ctx->packet->key;
	struct flow_request *request = ctx->request;

	if (tc_action(ctx->scratch->outcome) == TC_ACT_SHOT || !features.nat ||
	    flow->origin == XNAT_NETFILTER)
		return false;
	if (flow->kind == XNAT_HAIRPIN && ctx->packet->kind == PACKET_FLOW) {
		request->to.saddr = key->tuple.saddr;
		request->to.sport = key->tuple.sport;
		request->dnat.outside.origin = flow->origin;
		request->dnat.wan_addr = ctx->ref.half->to.saddr;
		pending_dnat_add(&ctx->run, *key, request);
	} else if (flow->kind == XNAT_ROUTED || !is_from_wan(ctx->hook)) {
		return false;
	}
	if (flow_needs_mark(flow))
		ctx->skb->mark |= features.mark;
	return true;
}

INLINE bool ingress_translate(const struct tc_ctx *ctx)
{
	const struct packet *packet = ctx->packet;

	if (packet->kind != PACKET_FLOW)
		return ingress_translate_error(ctx);
	half_count(ctx->ref.half, packet->segments, packet->bytes);
	return packet_is_ipv6(packet) || tc_translate(ctx);
}

/* For a SYN that egress will not see: a trusted one, or one for a foreign interface. */
INLINE bool ingress_clamp_mss(const struct tc_ctx *ctx)
{
	const struct route *route = &ctx->scratch->ingress.route;
	const bool bypasses = ctx->scratch->outcome == XNAT_CONTINUE;

	if (!(ctx->packet->tcp_flags & TCP_SYN) ||
	    !(bypasses || ctx->ref.flow->flags & XNAT_FOREIGN))
		return true;
	ctx->scratch->mss.tuple =
		flow_inside_tuple(ctx->ref.flow, ctx->ref.half->side);
	ctx->scratch->mss.out = bypasses ? route->fib.ifindex : ctx->hook->iif;
	if (bypasses)
		mss_take_known(ctx, route);
	verifier_merge();
	return mss_clamp(ctx);
}

INLINE enum xnat_outcome ingress_transmit(const struct tc_ctx *ctx)
{
	struct ingress_state *state = &ctx->scratch->ingress;
	struct packet *packet = ctx->packet;

	if (packet->fragment)
		fragment_mark_offloaded(&ctx->scratch->fragment);
	if (!transmit_prepare(ctx->skb, packet, &state->route))
		return XNAT_DROP_INTERNAL;
	verifier_merge();
	if (packet->largest > state->route.fib.mtu_result &&
	    !refragment(ctx->skb, packet, &state->route, &state->refragment))
		return XNAT_DROP_INTERNAL;
	transmit(&ctx->run, &state->route, state->probe);
	return packet->kind == PACKET_ERROR ? XNAT_BY_TC_ERROR : XNAT_BY_TC;
}

INLINE enum xnat_outcome ingress_with_flow(struct tc_ctx *ctx)
{
	const __u32 *outcome = &ctx->scratch->outcome;

	stage(ctx, ingress_choose_path(ctx));
	ctx->request->to = ctx->ref.half->to;
	if (*outcome != XNAT_CONTINUE && !ingress_prepare_dnat(ctx))
		return *outcome;
	verifier_merge();
	if (!ingress_translate(ctx))
		return XNAT_DROP_INTERNAL;
	verifier_merge();
	if (!ingress_clamp_mss(ctx))
		return XNAT_DROP_INTERNAL;
	verifier_merge();
	if (*outcome == XNAT_CONTINUE)
		return ingress_transmit(ctx);
	/* No egress program will count it. */
	return ctx->ref.flow->flags & XNAT_FOREIGN ? XNAT_BY_KERNEL : *outcome;
}
