/* SPDX-License-Identifier: GPL-2.0-only */
/* TC egress: parsing a packet, and telling whether its source is the router's. */
#pragma once

#include "tc/ctx.h"
#include "tc/guard.h"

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

/* Whether the outside can reply to it: the router's, or set by netfilter's NAT. */
INLINE bool source_is_routers(const struct tc_ctx *ctx)
{
	const struct hook_state *hook = ctx->hook;
	const struct xnat_tuple *tuple = &ctx->packet->key.tuple;
	const struct xnat_addr *own;

	if (!hook->iif)
		return !is_inside(ctx, hook->oif, &hook->out, tuple->saddr,
				  tuple->daddr);
	own = map_at(&xnat_addrs, tuple->saddr);
	return own && own->role != XNAT_LAN;
}

INLINE enum xnat_outcome egress_check_source(const struct tc_ctx *ctx)
{
	struct egress_state *state = &ctx->scratch->egress;
	struct hook_state *hook = ctx->hook;
	const struct xnat_link *in = link_find(hook->iif);

	hook->in = in ? *in : (struct xnat_link){};
	verifier_merge();
	state->foreign_source = nat_applies(ctx) &&
				hook->out.role == XNAT_WAN &&
				!source_is_routers(ctx);
	verifier_merge();
	return state->foreign_source && is_from_wan(hook) ? XNAT_DROP_WAN_TO_WAN
							  : XNAT_CONTINUE;
}
