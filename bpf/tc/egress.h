/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The stages of TC egress, which sees what the kernel has routed and its firewall
 * has accepted.
 */
#pragma once

#include "tc/guard.h"
#include "tc/mss.h"
#include "tc/reject.h"

INLINE bool is_back_from_ifb(const struct __sk_buff *skb)
{
	const enum xnat_other *other =
		map_at(&xnat_others, skb->ingress_ifindex);

	return other && *other == XNAT_IFB;
}

INLINE enum xnat_outcome egress_parse(const struct tc_ctx *ctx)
{
	if (is_on_vlan(ctx->skb))
		return XNAT_OUT_NOT_IPV4;
	if (ctx->skb->protocol != bpf_htons(ETH_P_IP))
		return parse_routable_ipv6(ctx) ? XNAT_CONTINUE
						: XNAT_OUT_NOT_IPV4;
	if (packet_parse_ipv4(ctx->packet, ctx->skb))
		return XNAT_CONTINUE;
	return ctx->hook->iif ? XNAT_DROP_MALFORMED : XNAT_OUT_ROUTER;
}

/* Not the router's own outside address, which netfilter's NAT may have set. */
INLINE bool source_is_inside(const struct tc_ctx *ctx)
{
	const struct hook_state *hook = ctx->hook;
	const struct xnat_tuple *tuple = &ctx->packet->key.tuple;
	const struct xnat_addr *own;

	if (!hook->iif)
		return is_inside(&ctx->run, hook->oif, &hook->out, tuple->saddr,
				 tuple->daddr);
	own = map_at(&xnat_addrs, tuple->saddr);
	return !own || own->role == XNAT_LAN;
}

INLINE enum xnat_outcome egress_check_source(const struct tc_ctx *ctx)
{
	struct egress_state *state = &ctx->scratch->egress;
	struct hook_state *hook = ctx->hook;
	const struct xnat_link *in = link_find(hook->iif);

	hook->in = in ? *in : (struct xnat_link){};
	verifier_merge();
	state->needs_snat = nat_applies(ctx) && hook->out.role == XNAT_WAN &&
			    source_is_inside(ctx);
	verifier_merge();
	return state->needs_snat && is_from_wan(hook) ? XNAT_DROP_WAN_TO_WAN
						      : XNAT_CONTINUE;
}

/* Whether the flow that was found is of the kind that this packet needs. */
INLINE bool flow_suits_request(const struct tc_ctx *ctx)
{
	const struct flow_request *request = ctx->request;
	const struct flow_ref *ref = &ctx->ref;

	if (ref->flow->kind != request->kind)
		return false;
	if (request->kind == XNAT_ROUTED || request->kind == XNAT_HAIRPIN)
		return true;
	return ref->side == XNAT_INSIDE &&
	       (request->kind == XNAT_ROUTER || request->inward ||
		flow_fits_wan(ref->flow, &ctx->hook->out));
}

/* One remote endpoint cannot reach an inside one by two outside ports at once. */
INLINE bool flow_has_other_port(const struct tc_ctx *ctx)
{
	const struct flow_request *request = ctx->request;

	return request->inward && request->has_dnat &&
	       !tuple_equal(&ctx->ref.half->to, &request->to);
}

/* Takes the translation of a flow that exists, or ends a flow that is in the way. */
INLINE enum xnat_outcome egress_use_flow(const struct tc_ctx *ctx,
					 struct xnat_table *table)
{
	struct xnat_flow *flow = ctx->ref.flow;

	/* An inside sender may pose as the remote end of a host's flow. */
	if ((flow->kind == XNAT_NAT && ctx->ref.side == XNAT_OUTSIDE) ||
	    !flow_matches_packet(ctx))
		return XNAT_DROP_NO_FLOW;
	if (flow->state == XNAT_DEAD || !flow_suits_request(ctx) ||
	    (flow_has_other_port(ctx) && flow->timer == XNAT_TIMER_CLOSED)) {
		flow_kill(&ctx->run, table, flow);
		return XNAT_DROP_FLOW_ENDED;
	}
	if (flow_has_other_port(ctx))
		return XNAT_DROP_NO_PORT;
	ctx->request->to = ctx->ref.half->to;
	return XNAT_CONTINUE;
}

/* Finds or opens the packet's flow, and sets the request's `to`. */
INLINE enum xnat_outcome egress_get_flow(struct tc_ctx *ctx)
{
	struct open_state *open = &ctx->scratch->egress.open;
	struct xnat_table *table = table_find();

	if (!table)
		return XNAT_DROP_INTERNAL;
	open->gc.cursor = NO_SLOT;
	if (flow_find(&ctx->ref, &ctx->request->key)) {
		if (!flow_is_reclaimable(&ctx->run, ctx->run.config->lifetime,
					 ctx->ref.flow))
			return egress_use_flow(ctx, table);
		open->gc.cursor = ctx->ref.half->flow;
	}
	/* Or the verifier would walk all that follows once for each value. */
	ctx->ref = (struct flow_ref){};
	verifier_merge();
	/* An inbound flow to an interface that is not xnat's is opened by its reply. */
	if (!packet_opens_flow(ctx->packet) &&
	    !(ctx->request->has_dnat && !ctx->hook->in.role))
		return XNAT_DROP_NO_FLOW;
	return flow_open(&(struct open_ctx){ &ctx->run, ctx->hook, ctx->packet,
					     ctx->request, open, table });
}

/* An ICMP error would fail a connection whose second SYN may well find room. */
INLINE bool room_is_coming(const struct tc_ctx *ctx)
{
	const struct xnat_config *config = ctx->run.config;
	const struct xnat_table *table = table_find();

	return table && ctx->packet->key.protocol == IPPROTO_TCP &&
	       !older_than(table->last_closed,
			   config->short_lifetime[XNAT_TIMER_CLOSED] +
				   config->nexthop_lifetime,
			   ctx->run.now);
}

/* For a packet that got no flow. The kernel forwards what needs no translation. */
INLINE enum xnat_outcome egress_refuse(const struct tc_ctx *ctx)
{
	const enum xnat_outcome outcome = ctx->scratch->outcome;
	const bool no_room = outcome == XNAT_DROP_TABLE_FULL ||
			     outcome == XNAT_DROP_HOST_LIMIT;

	if (ctx->request->kind == XNAT_ROUTED)
		return no_room ? XNAT_BY_KERNEL_FULL : XNAT_BY_KERNEL;
	if (features.nat &&
	    (no_room ? !room_is_coming(ctx) : outcome == XNAT_DROP_NO_PORT) &&
	    ctx->hook->in.role == XNAT_LAN && ctx->request->kind == XNAT_NAT)
		ctx->scratch->egress.refused = reject(ctx);
	return ctx->scratch->outcome;
}

INLINE enum xnat_outcome egress_snat(const struct tc_ctx *ctx)
{
	verifier_merge();
	if (features.nat && ctx->request->kind != XNAT_ROUTED &&
	    !ctx->request->inward && !tc_translate(ctx))
		return XNAT_DROP_INTERNAL;
	return egress_accept(ctx);
}

/* For a SYN that the kernel forwards to or from a WAN. */
INLINE enum xnat_outcome egress_clamp_mss(const struct tc_ctx *ctx)
{
	const struct hook_state *hook = ctx->hook;
	const __u32 *outcome = &ctx->scratch->outcome;

	if ((*outcome == XNAT_BY_KERNEL || *outcome == XNAT_BY_KERNEL_FULL) &&
	    (hook->out.role == XNAT_WAN || is_from_wan(hook)) &&
	    !mss_clamp(ctx, &ctx->packet->key.tuple, hook->iif, hook->oif))
		return XNAT_DROP_INTERNAL;
	return *outcome;
}
