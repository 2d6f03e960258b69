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
	return ref->side == XNAT_INSIDE &&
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
