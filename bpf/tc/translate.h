/* SPDX-License-Identifier: GPL-2.0-only */
/* Translating a packet at either hook, and an ICMP error with the packet that it quotes. */
#pragma once

#include "nat/dnat.h"
#include "nat/inbound.h"
#include "tc/ctx.h"
#include "tc/guard.h"

/* Rewrites the packet to the request's `to`. A new source needs a new fragment id. */
INLINE bool tc_translate(const struct tc_ctx *ctx)
{
	const struct packet *packet = ctx->packet;
	const struct xnat_tuple *to = &ctx->request->to;

	if (packet->fragment && to->saddr != packet->key.tuple.saddr &&
	    !packet_set_id(ctx->skb, packet,
			   ctx->scratch->fragment.datagram.new_id))
		return false;
	return packet_translate(ctx->skb, packet, to);
}

INLINE enum xnat_outcome egress_snat(const struct tc_ctx *ctx)
{
	verifier_merge();
	if (features.nat && ctx->request->kind != XNAT_ROUTED &&
	    !ctx->request->inward && !tc_translate(ctx))
		return XNAT_DROP_INTERNAL;
	return ctx->scratch->egress.reason ?: egress_accept(ctx);
}

/* An inner router that has an outside address sends from it (RFC 5508 REQ-5c). */
INLINE void error_map_sender(const struct tc_ctx *ctx)
{
	struct xnat_target *sender = &ctx->scratch->error.sender;
	const void *rules = rules_index();

	if (!rules)
		return;
	sender->origin = XNAT_OUTBOUND;
	verifier_merge();
	rule_find_outbound(rules, &ctx->packet->key, rule_clock(), sender);
	verifier_merge();
	if (sender->origin == XNAT_MAP_ADDRESS)
		ctx->request->to.saddr = sender->addr;
}

INLINE bool error_rewrite(const struct tc_ctx *ctx)
{
	verifier_merge();
	return error_translate(ctx->skb, ctx->packet,
			       &ctx->scratch->error.quote_to,
			       &ctx->request->to);
}

/* For an error about a known flow. It keeps its sender, unless that is inside. */
INLINE bool ingress_translate_error(const struct tc_ctx *ctx)
{
	if (ctx->ref.flow->kind == XNAT_ROUTED)
		return true;
	ctx->scratch->error.quote_to = tuple_reversed(&ctx->ref.half->to);
	if (is_from_wan(ctx->hook))
		ctx->request->to.saddr = ctx->packet->key.tuple.saddr;
	else
		error_map_sender(ctx);
	return error_rewrite(ctx);
}

/* Sets `quote_to`, if the quote is of a packet that ingress translated. */
INLINE bool quote_was_translated(struct tc_ctx *ctx)
{
	struct xnat_tuple *quote_to = &ctx->scratch->error.quote_to;
	struct flow_request *request = ctx->request;
	const struct flow_ref *ref = &ctx->ref;

	if (ctx->hook->out.role == XNAT_WAN &&
	    tc_find_flow(ctx, &request->key) &&
	    ref->half->side == XNAT_INSIDE && ref->flow->kind != XNAT_ROUTED) {
		*quote_to = tuple_reversed(&ref->half->to);
		return true;
	}
	if (!pending_dnat_find(&ctx->run, &ctx->packet->quote,
			       &request->dnat) ||
	    dnat_is_hairpin(&request->dnat) ==
		    (ctx->hook->out.role == XNAT_WAN))
		return false;
	*quote_to = dnat_undo(&request->dnat, &ctx->packet->quote.tuple);
	return true;
}

/* An error on its way out quotes a packet as the inside saw it. */
INLINE enum xnat_outcome egress_translate_error(struct tc_ctx *ctx)
{
	const struct hook_state *hook = ctx->hook;
	const struct packet *packet = ctx->packet;
	struct flow_request *request = ctx->request;
	const struct xnat_tuple *back = &request->key.tuple;

	request->key = key_reversed(&packet->quote);
	if (!quote_was_translated(ctx)) {
		if (hook->out.role != XNAT_WAN ||
		    is_exempt(back->saddr, back->daddr) ||
		    (!ctx->scratch->egress.foreign_source &&
		     !is_inside(ctx, hook->oif, &hook->out, back->saddr,
				back->daddr)))
			return egress_accept(ctx);
		return XNAT_DROP_NO_FLOW;
	}
	verifier_merge();
	/* The kernel would redirect a hairpin's sender straight to the other host. */
	if (packet->icmp_type == ICMP_REDIRECT ||
	    packet->key.tuple.daddr != back->daddr)
		return XNAT_DROP_NO_FLOW;
	request->to = packet->key.tuple;
	if (hook->out.role == XNAT_WAN) {
		request->to.saddr = ctx->scratch->error.quote_to.daddr;
		error_map_sender(ctx);
	}
	return error_rewrite(ctx) ? egress_accept(ctx) : XNAT_DROP_INTERNAL;
}
