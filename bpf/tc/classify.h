/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * TC egress: which kind of flow a packet needs. Each classify_*() returns
 * XNAT_CONTINUE with the request filled in, or the outcome of a packet that needs
 * no flow.
 */
#pragma once

#include "fwd/trust.h"
#include "tc/translate.h"
#include "tc/learn.h"

/* For a packet that is translated with no flow. */
#define NO_HALF (~0U)

INLINE enum xnat_outcome request_flow(const struct tc_ctx *ctx,
				      enum xnat_kind kind)
{
	ctx->request->kind = kind;
	return XNAT_CONTINUE;
}

/* An inbound flow's outside endpoint is its first packet's original destination. */
INLINE void request_inbound_source(const struct tc_ctx *ctx,
				   const struct xnat_key *inbound)
{
	struct flow_request *request = ctx->request;

	if (!pending_dnat_find(&ctx->run, inbound, &request->dnat) ||
	    dnat_is_hairpin(&request->dnat))
		return;
	request->has_dnat = true;
	request->to = request->key.tuple;
	request->to.saddr = request->dnat.outside.addr;
	request->to.sport = request->dnat.outside.port;
}

/* For a packet whose reply has found its flow. It needs no more translation. */
INLINE enum xnat_outcome request_netfilter_flow(const struct tc_ctx *ctx)
{
	struct egress_state *state = &ctx->scratch->egress;

	if (!ctx->hook->iif)
		return XNAT_OUT_ROUTER;
	state->has_half = ctx->request->inward = true;
	state->open.half = half_index(ctx->ref.half->flow, ctx->ref.half->side);
	return request_flow(ctx, XNAT_NAT);
}

/* Masquerade has given a host's packet the very tuple that its flow had from xnat. */
INLINE void give_flow_to_netfilter(const struct tc_ctx *ctx)
{
	const struct tc_scratch *ingress = map_at(&xnat_work, HOOK_INGRESS);
	struct xnat_flow *flow = ctx->ref.flow;

	if (!ingress || flow->origin == XNAT_NETFILTER ||
	    !words_equal(words_of(&ingress->packet.key),
			 words_of(&flow->key[XNAT_INSIDE])))
		return;
	flow->origin = XNAT_NETFILTER;
	bpf_map_push_elem(&xnat_to_import, &ctx->packet->key, BPF_EXIST);
}

/* The router's own packet needs a flow only if another has its very tuple. */
INLINE enum xnat_outcome classify_local(struct tc_ctx *ctx)
{
	const struct packet *packet = ctx->packet;
	const struct xnat_key reply = key_reversed(&packet->key);
	/* Then netfilter has translated it. */
	const bool from_lan = ctx->hook->in.role & XNAT_LAN;

	if (packet->kind != PACKET_FLOW)
		return egress_accept(ctx);
	/*
	 * RFC 5382 REQ-4: that SYN may be half of a host's simultaneous open. A RST that
	 * no socket has sent is the work of the owner's reject rule.
	 */
	if (packet->refuses_syn && !ctx->hook->iif && ctx->skb->sk)
		return XNAT_DROP_SYN_ANSWER;
	if (tc_find_flow(ctx, &packet->key)) {
		if (ctx->ref.flow->kind == XNAT_LOCAL)
			return request_flow(ctx, XNAT_LOCAL);
	} else if (tc_find_flow(ctx, &reply) &&
		   ctx->ref.flow->kind != XNAT_ROUTED) {
		if (from_lan)
			give_flow_to_netfilter(ctx);
		verifier_merge();
		if (ctx->ref.flow->origin == XNAT_NETFILTER)
			return request_netfilter_flow(ctx);
		if (has_ports(packet->key.protocol))
			return request_flow(ctx, XNAT_LOCAL);
		/* Its tunnel has no port to move to, so the host must give way. */
		flow_kill(&ctx->ref);
	}
	verifier_merge();
	/* Anyone can make the router send these two, from any port. */
	if (!(packet->tcp_flags & TCP_RST) &&
	    packet->key.echo != XNAT_ECHO_REPLY &&
	    local_record(&ctx->run, &packet->key, from_lan) && from_lan)
		bpf_map_push_elem(&xnat_to_import, &packet->key, BPF_EXIST);
	return egress_accept(ctx);
}

INLINE enum xnat_outcome classify_routed(const struct tc_ctx *ctx)
{
	const struct hook_state *hook = ctx->hook;
	const struct xnat_key *key = &ctx->packet->key;

	/* What leaves where it came in stays in the kernel, which sends redirects. */
	if (features.stateless || ctx->packet->kind != PACKET_FLOW ||
	    !hook->in.role || !links_allow_offload(hook) ||
	    hook->iif == hook->oif ||
	    !(key->ipv6 || is_unicast(key->tuple.daddr)))
		return egress_accept(ctx);
	return request_flow(ctx, XNAT_ROUTED);
}

INLINE bool has_nat_flow(struct tc_ctx *ctx)
{
	return tc_find_flow(ctx, &ctx->request->key) &&
	       ctx->ref.flow->kind == XNAT_NAT &&
	       ctx->ref.half->side == XNAT_INSIDE;
}

INLINE enum xnat_outcome classify_to_wan(struct tc_ctx *ctx)
{
	const struct packet *packet = ctx->packet;
	const struct xnat_tuple *tuple = &packet->key.tuple;
	const struct xnat_key reply = key_reversed(&packet->key);

	if (!ctx->scratch->egress.foreign_source)
		return classify_local(ctx);
	/* Whoever has sent to that address has a route to it, and expects it to answer. */
	if (ctx->scratch->egress.private_source &&
	    expected_reply_find(&ctx->run, &packet->key) && !has_nat_flow(ctx))
		return egress_accept(ctx);
	verifier_merge();
	if (!ctx->hook->in.role)
		request_inbound_source(ctx, &reply);
	verifier_merge();
	/* Two exempt hosts may still have a flow through a port forward. */
	if (!ctx->request->has_dnat && is_exempt(tuple->saddr, tuple->daddr) &&
	    !has_nat_flow(ctx))
		return classify_routed(ctx);

	if (packet->kind == PACKET_TRUNCATED)
		return XNAT_DROP_MALFORMED;
	if (packet->kind != PACKET_FLOW || !is_unicast(tuple->daddr))
		return XNAT_DROP_PROTOCOL;
	if (!ctx->hook->out.addr && !features.address_count)
		return XNAT_DROP_NO_ADDRESS;
	return request_flow(ctx, XNAT_NAT);
}

/*
 * A trusted host's reply to netfilter's own DNAT looks like a new flow, if xnat has not
 * seen the request. That flow is never answered at ingress, and ends at the next request.
 */
INLINE bool has_nat_flow_inward(struct tc_ctx *ctx)
{
	const struct xnat_flow *flow;

	if (!has_nat_flow(ctx))
		return false;
	flow = ctx->ref.flow;
	if (!features.lengths.trust || !(flow->flags & XNAT_TRUSTED) ||
	    flow->end[XNAT_OUTSIDE].has_sent)
		return true;
	flow_kill(&ctx->ref);
	return false;
}

/* Ingress has translated the packet, unless it is exempt or netfilter did. */
INLINE enum xnat_outcome classify_wan_to_lan(struct tc_ctx *ctx)
{
	const struct xnat_key *key = &ctx->packet->key;
	struct flow_request *request = ctx->request;

	request->key = key_reversed(key);
	request_inbound_source(ctx, key);
	verifier_merge();
	if (has_nat_flow_inward(ctx) ||
	    (request->has_dnat && packet_opens_flow(ctx->packet))) {
		request->inward = true;
		return request_flow(ctx, XNAT_NAT);
	}
	request->has_dnat = false;
	request->key = *key;
	request->to = key->tuple;
	if (is_exempt(key->tuple.daddr, key->tuple.saddr))
		return classify_routed(ctx);
	/* A SYN's reply opens no flow. */
	if (key->protocol != IPPROTO_TCP && trust_covers(key->tuple.daddr))
		expected_reply_add(&ctx->run, key, &request->dnat);
	return XNAT_BY_KERNEL;
}

/* A host may also reach the other directly, from the same port. */
INLINE bool is_hairpin(struct tc_ctx *ctx)
{
	struct xnat_pending_dnat *dnat = &ctx->request->dnat;
	const struct xnat_key *key = &ctx->packet->key;

	return pending_dnat_find(&ctx->run, key, dnat) &&
	       dnat_is_hairpin(dnat) &&
	       (ctx->skb->mark & features.mark ||
		!(dnat->bypassed || tc_find_flow(ctx, key)));
}

/* The firewall rejects a hairpin in the name of a host that its sender never addressed. */
INLINE enum xnat_outcome classify_from_router(const struct tc_ctx *ctx)
{
	const struct packet *packet = ctx->packet;
	const struct xnat_key rejected = key_reversed(&packet->key);
	struct flow_request *request = ctx->request;

	if (!nat_applies(ctx) || !(packet->tcp_flags & TCP_RST) ||
	    !pending_dnat_find(&ctx->run, &rejected, &request->dnat) ||
	    !dnat_is_hairpin(&request->dnat) || request->dnat.bypassed)
		return XNAT_OUT_ROUTER;
	request->to.saddr = request->dnat.outside.addr;
	request->to.sport = request->dnat.outside.port;
	ctx->scratch->egress.has_half = true;
	ctx->scratch->egress.open.half = NO_HALF;
	return request_flow(ctx, XNAT_HAIRPIN);
}

/* For any interface that does not translate what leaves by it. */
INLINE enum xnat_outcome classify_no_snat(struct tc_ctx *ctx)
{
	const struct hook_state *hook = ctx->hook;
	struct flow_request *request = ctx->request;

	if (!hook->iif)
		return classify_from_router(ctx);
	if (!nat_applies(ctx))
		return classify_routed(ctx);
	if (!hook->in.role)
		return is_unknown_ifindex(hook->iif) &&
				       wan_is_missing(&ctx->run)
			       ? XNAT_DROP_WAN_MISSING
			       : XNAT_BY_KERNEL;
	if (is_from_wan(hook) &&
	    nonlocal_find(&ctx->run, ctx->packet->key, &request->dnat))
		return XNAT_DROP_WAN_TO_LAN;
	verifier_merge();
	if (ctx->packet->kind != PACKET_FLOW)
		return XNAT_BY_KERNEL;
	if (is_from_wan(hook))
		return classify_wan_to_lan(ctx);
	if (!is_hairpin(ctx))
		return classify_routed(ctx);
	request->has_dnat = true;
	request->key.tuple = dnat_undo(&request->dnat, &ctx->packet->key.tuple);
	return request_flow(ctx, XNAT_HAIRPIN);
}

INLINE enum xnat_outcome egress_classify(struct tc_ctx *ctx)
{
	const struct hook_state *hook = ctx->hook;
	const struct packet *packet = ctx->packet;

	ctx->request->key = packet->key;
	ctx->request->to = packet->key.tuple;
	verifier_merge();
	if (nat_applies(ctx) && packet->kind == PACKET_ERROR &&
	    (hook->out.role == XNAT_WAN || !hook->iif))
		return egress_translate_error(ctx);
	return nat_applies(ctx) && hook->out.role == XNAT_WAN
		       ? classify_to_wan(ctx)
		       : classify_no_snat(ctx);
}
