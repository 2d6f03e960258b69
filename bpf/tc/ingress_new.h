/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * TC ingress, for a packet that has no flow: trust, port forwards, hairpins, and what is
 * dropped.
 */
#pragma once

#include "fwd/trust.h"
#include "nat/dnat.h"
#include "tc/ctx.h"
#include "tc/guard.h"

INLINE bool rules_have_addresses(void)
{
	const struct xnat_rule_header *rules = rules_header();

	return rules && rules->has_addresses;
}

/* The source that a hairpin's receiver sees, or 0 if this cannot be a hairpin. */
INLINE __be32 hairpin_wan_addr(__be32 daddr)
{
	const struct xnat_addr *own = map_at(&xnat_addrs, daddr);
	const struct xnat_link *wan;

	if (own && own->role == XNAT_WAN)
		wan = link_find(own->ifindex);
	else if (features.lengths.addresses || rules_have_addresses())
		wan = link_find(config.first_wan);
	else
		return 0;
	/* While the WAN has no address, only a pool or a rule can give one. */
	return wan && wan->addr ? wan->addr : NO_WAN_ADDR;
}

/* Whether a new flow goes to an inside host, which is then in `target`. */
INLINE bool ingress_is_admitted(const struct tc_ctx *ctx)
{
	struct ingress_state *state = &ctx->scratch->ingress;
	struct xnat_pending_dnat *dnat = &ctx->request->dnat;
	const struct xnat_link *in = &ctx->hook->in;
	const struct xnat_key *key = &ctx->packet->key;
	const bool hairpin = in->role == XNAT_LAN;
	__be32 wan_addr;

	if (ctx->packet->kind != PACKET_FLOW || !packet_opens_flow(ctx->packet))
		return false;
	dnat->wan_addr = hairpin ? hairpin_wan_addr(key->tuple.daddr) : 0;
	verifier_merge();
	wan_addr = in->role == XNAT_LAN ? dnat->wan_addr : in->addr;
	if (in->role == XNAT_LAN && !wan_addr)
		return false;
	state->shared = is_shared_addr(key->tuple.daddr, wan_addr);
	verifier_merge();
	return inbound_admit(&ctx->run, key, state->shared,
			     in->role == XNAT_LAN, &state->target);
}

/* Translates the destination. Egress opens the flow, if the firewall accepts. */
INLINE enum xnat_outcome ingress_dnat(const struct tc_ctx *ctx)
{
	const struct xnat_target *target = &ctx->scratch->ingress.target;
	struct flow_request *request = ctx->request;

	request->to = ctx->packet->key.tuple;
	request->to.daddr = target->addr;
	request->to.dport = target->port;
	request->dnat.outside.origin = target->origin;
	pending_dnat_add(&ctx->run, ctx->packet->key, request);
	/* The firewall gets a mark, since `ct status dnat` cannot match this. */
	ctx->skb->mark |= features.mark;
	return packet_translate(ctx->skb, ctx->packet, &request->to)
		       ? XNAT_UP_ADMITTED
		       : XNAT_DROP_INTERNAL;
}

/* For an ICMP error, the request's key is that of a reply to its quote. */
INLINE enum xnat_outcome ingress_filter_wan(const struct tc_ctx *ctx)
{
	const struct hook_state *hook = ctx->hook;
	const struct xnat_key *key = &ctx->request->key;
	const struct xnat_tuple *tuple = &key->tuple;
	const struct xnat_addr *own;

	if (is_inside(ctx, hook->iif, &hook->in, tuple->daddr, tuple->saddr))
		return is_exempt(tuple->daddr, tuple->saddr)
			       ? XNAT_UP_NO_FLOW
			       : XNAT_DROP_WAN_TO_LAN;
	if (features.deny_in && !local_accepts(&ctx->run, key))
		return XNAT_DROP_DENIED;
	if (tuple->daddr == hook->in.addr)
		return XNAT_UP_NO_FLOW;
	own = map_at(&xnat_addrs, tuple->daddr);
	if (own && own->is_private)
		expected_reply_add(&ctx->run, &ctx->packet->key,
				   &ctx->request->dnat);
	else if (!own && !is_exempt(tuple->daddr, tuple->saddr))
		nonlocal_add(&ctx->run, ctx->packet->key, &ctx->request->dnat);
	return XNAT_UP_NO_FLOW;
}

/* Whether the packet is a trusted host's, and now has a flow. */
INLINE bool ingress_open_trusted(struct tc_ctx *ctx)
{
	const struct packet *packet = ctx->packet;
	struct trust_state *state;
	struct xnat_half *half;

	ctx->ref = (struct flow_ref){};
	if (packet->kind != PACKET_FLOW || packet->key.ipv6 ||
	    is_later_fragment(packet) || !packet_opens_flow(packet) ||
	    packet_needs_kernel(packet) != XNAT_CONTINUE ||
	    !trust_covers(packet->key.tuple.saddr))
		return false;
	state = trust_begin(ctx->hook->iif, packet->class);
	if (!state)
		return false;
	state->request.key = packet->key;
	half = half_find(words_of(&packet->key));
	if (half)
		state->open.in_the_way = half->flow;
	half = trust_open(&ctx->run, state);
	return half && flow_ref_init(&ctx->ref, half);
}

INLINE enum xnat_outcome ingress_without_flow(const struct tc_ctx *ctx)
{
	if (!nat_applies(ctx))
		return XNAT_UP_NO_FLOW;
	if (ingress_is_admitted(ctx))
		return ingress_dnat(ctx);
	verifier_merge();
	if (is_from_wan(ctx->hook))
		return ingress_filter_wan(ctx);
	pending_dnat_bypass(&ctx->packet->key);
	return XNAT_UP_NO_FLOW;
}
