/* SPDX-License-Identifier: GPL-2.0-only */
/* TC egress: finding the flow that a packet needs, or opening it. */
#pragma once

#include "tc/ctx.h"

/* Whether the flow that was found is of the kind that this packet needs. */
INLINE bool flow_suits_request(const struct tc_ctx *ctx)
{
	const struct flow_request *request = ctx->request;
	const struct flow_ref *ref = &ctx->ref;

	if (ref->flow->kind != request->kind)
		return false;
	if (request->kind == XNAT_ROUTED || request->kind == XNAT_HAIRPIN)
		return true;
	return ref->half->side == XNAT_INSIDE &&
	       (request->kind == XNAT_LOCAL || request->inward ||
		flow_fits_wan(ref->flow, &ctx->hook->out));
}

/* One remote endpoint cannot reach an inside one by two outside ports at once. */
INLINE bool flow_has_other_port(const struct tc_ctx *ctx)
{
	const struct flow_request *request = ctx->request;

	return request->inward && request->has_dnat &&
	       !tuple_equal(&ctx->ref.half->to, &request->to);
}

/* A finished flow serves again, if it is what this packet needs. */
INLINE bool flow_is_to_be_replaced(const struct tc_ctx *ctx)
{
	return !flow_is_live(&ctx->run, ctx->ref.flow) ||
	       (ctx->ref.flow->state == XNAT_FINISHED &&
		(!flow_suits_request(ctx) || flow_has_other_port(ctx)) &&
		ctx->ref.half->side == XNAT_INSIDE);
}

/* Takes the translation of a flow that exists, or ends a flow that is in the way. */
INLINE enum xnat_outcome egress_use_flow(const struct tc_ctx *ctx)
{
	struct xnat_flow *flow = ctx->ref.flow;

	/* An inside sender may pose as the remote end of a host's flow. */
	if ((flow->kind == XNAT_NAT && ctx->ref.half->side == XNAT_OUTSIDE) ||
	    !flow_matches_packet(ctx))
		return XNAT_DROP_NO_FLOW;
	if (!flow_suits_request(ctx)) {
		flow_kill(&ctx->ref);
		return XNAT_DROP_FLOW_ENDED;
	}
	if (flow_has_other_port(ctx))
		return XNAT_DROP_NO_PORT;
	ctx->request->to = ctx->ref.half->to;
	ctx->scratch->egress.open.half =
		half_index(ctx->ref.half->flow, ctx->ref.half->side);
	return XNAT_CONTINUE;
}

/* If the lookup differs from the kernel's, the destination stands for the next hop. */
INLINE void egress_choose_source(const struct tc_ctx *ctx)
{
	const struct hook_state *hook = ctx->hook;
	const struct xnat_key *key = &ctx->packet->key;
	struct bpf_fib_lookup *fib = &ctx->scratch->egress.route.fib;

	ctx->request->wan_addr = hook->out.addr;
	if (!hook->out.has_subnets)
		return;
	route_init(&ctx->scratch->egress.route, hook->iif ?: hook->oif,
		   &key->tuple, key->protocol, ctx->packet->class);
	bpf_fib_lookup(ctx->skb, fib, sizeof(*fib),
		       hook->iif ? 0 : BPF_FIB_LOOKUP_OUTPUT);
	request_source_for(ctx->request, hook->oif,
			   fib->ifindex == hook->oif ? fib->ipv4_dst
						     : key->tuple.daddr);
}

/* Finds or opens the packet's flow, and sets the request's `to`. */
INLINE enum xnat_outcome egress_get_flow(struct tc_ctx *ctx)
{
	struct open_state *open = &ctx->scratch->egress.open;

	if (ctx->scratch->egress.has_half)
		return XNAT_CONTINUE;
	open->in_the_way = 0;
	if (flow_find(&ctx->ref, &ctx->request->key)) {
		if (!flow_is_to_be_replaced(ctx))
			return egress_use_flow(ctx);
		open->in_the_way = ctx->ref.half->flow;
	}
	/* Or the verifier would walk all that follows once for each value. */
	ctx->ref = (struct flow_ref){};
	verifier_merge();
	/* An inbound flow to an interface that is not xnat's is opened by its reply. */
	if (!packet_opens_flow(ctx->packet) &&
	    !(ctx->request->has_dnat && !ctx->hook->in.role))
		return XNAT_DROP_NO_FLOW;
	ctx->scratch->egress.opened = true;
	open->new.flow.flags = 0;
	egress_choose_source(ctx);
	verifier_merge();
	return flow_open(&(struct open_ctx){ &ctx->run, ctx->hook,
					     &ctx->packet->addresses,
					     ctx->request, open });
}
