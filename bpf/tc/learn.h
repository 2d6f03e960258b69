/* SPDX-License-Identifier: GPL-2.0-only */
/* TC egress: learning, from what the kernel forwards, which flows may be offloaded. */
#pragma once

#include "fwd/offload.h"
#include "nat/track.h"
#include "tc/ctx.h"

INLINE bool links_allow_offload(const struct hook_state *hook)
{
	return (hook->in.offload | hook->out.offload) == XNAT_OFFLOAD_ALL;
}

/* Whether the fast path would have sent this packet to the same next hop. */
INLINE bool fib_agrees(const struct tc_ctx *ctx)
{
	__u8 dmac[ETH_ALEN];
	struct route route;
	__u8 differs = 0;

	if (!flow_route(&route, &ctx->run, &ctx->ref, ctx->ref.side,
			ctx->hook->iif, ctx->packet->class) ||
	    route.fib.ifindex != ctx->hook->oif)
		return false;
	if (!ctx->hook->out.ethernet)
		return true;
	if (!route.resolved ||
	    bpf_skb_load_bytes(ctx->skb, 0, dmac, sizeof(dmac)))
		return false;
#pragma unroll
	for (int i = 0; i < ETH_ALEN; i++)
		differs |= dmac[i] ^ route.fib.dmac[i];
	if (differs)
		return false;
	neigh_mark_probed(&ctx->run, &route);
	return true;
}

/* A mark may be on only some of a flow's packets, so it is remembered. */
INLINE bool is_kept_in_kernel(const struct tc_ctx *ctx)
{
	struct xnat_flow *flow = ctx->ref.flow;
	const struct xnat_tuple tuple = key_matched_tuple(
		&flow->key[XNAT_INSIDE], flow_inside_tuple(flow, XNAT_INSIDE));

	if (!features.lengths.keep)
		return false;
	if (flow->keep_in_kernel)
		return true;
	if (!any_match(policy.lists.keep, features.lengths.keep, &tuple,
		       flow->key[XNAT_INSIDE].protocol, ctx->skb->mark))
		return false;
	flow->keep_in_kernel = 1;
	return true;
}

/* `ref.half` is the other direction's if the packet goes inward, so look again. */
INLINE void egress_fill_hot(const struct tc_ctx *ctx)
{
	const struct xnat_key *key = flow_key(ctx->ref.flow, ctx->ref.side);
	const struct xnat_half *half = bpf_map_lookup_elem(&xnat_halves, key);

	if (half)
		hot_take_if_empty(&ctx->run, key, half);
}

/*
 * Offloads this direction, since the kernel has forwarded the packet. If netfilter
 * rewrites a flow, its replies arrive under another key. Ingress then never sets the
 * outside responder's `has_sent`, and the flow stays in the kernel.
 */
INLINE void egress_offload(const struct tc_ctx *ctx)
{
	const struct flow_ref *ref = &ctx->ref;
	struct xnat_flow_end *end = sender_end(ref);

	ref->flow->kernel_seen = ctx->run.now;
	if (ctx->hook->in.role && ctx->hook->in.role == end->role &&
	    links_allow_offload(ctx->hook) && ref->flow->kind != XNAT_LOCAL &&
	    end->has_sent && !is_kept_in_kernel(ctx) && fib_agrees(ctx)) {
		end->ifindex = ctx->hook->iif;
		egress_fill_hot(ctx);
	} else if (!flow_is_offloaded(ref->flow)) {
		/* An offloaded flow stays so: conntrack has forgotten it. */
		end->ifindex = 0;
	}
}

/* Counts and tracks the packet in its flow, and offloads its direction if it may. */
INLINE void egress_learn(struct tc_ctx *ctx)
{
	const struct packet *packet = ctx->packet;
	struct flow_ref *ref = &ctx->ref;

	if (!flow_find(ref, &ctx->request->key) ||
	    ref->flow->state != XNAT_LIVE)
		return;
	/* Ingress has counted what it translated. */
	if (!ctx->request->inward && ctx->request->kind != XNAT_HAIRPIN)
		flow_count(ref, packet->segments, packet->bytes);
	if (is_later_fragment(packet))
		return;
	ref->side |= ctx->request->inward;
	/* An outside responder is tracked only at ingress: see egress_offload. */
	if (ref->side == XNAT_INSIDE || ref->side == ref->flow->originator)
		flow_track(&ctx->run, ref, packet->tcp_flags);
	verifier_merge();
	egress_offload(ctx);
}
