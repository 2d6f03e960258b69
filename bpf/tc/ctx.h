/* SPDX-License-Identifier: GPL-2.0-only */
/* The state of one packet in a TC program's slow path. */
#pragma once

#include "fwd/refragment.h"
#include "nat/fragment.h"
#include "nat/open.h"
#include "proto/packet6.h"

struct mss_state {
	struct route route;
	struct xnat_tuple tuple; /* as the kernel routes the packet */
	__u32 out; /* its egress */
	__u32 limit; /* the path's MTU at first, and then the MSS that fits it */
	__u32 offset; /* of the TCP option being read */
	__u16 known
		[2]; /* the MTUs forth and back, or 0 for one to be looked up */
};

/* The rule that let an inbound flow in, as it is looked up again. */
struct rule_check {
	struct xnat_key key;
	struct xnat_target found;
};

struct error_state {
	struct xnat_tuple quote_to; /* what the quoted packet becomes */
	struct xnat_target sender; /* what a rule makes of the error's source */
};

/* What a packet that gets no flow may be turned into. */
struct refusal {
	struct iphdr ip;
	union {
		struct {
			struct icmp_header icmp;
			struct iphdr quote;
			__u8 quoted_transport[8];
		};
		struct tcp_header tcp;
	};
};

struct ingress_state {
	struct route route;
	struct rule_check rule;
	struct xnat_target target; /* the host that gets a new inbound flow */
	struct refragment_state refragment;
	bool probe; /* the packet is to go through the neighbour layer */
	bool shared; /* its destination is an address that the hosts share */
};

struct egress_state {
	struct open_state open;
	struct route route;
	bool opened; /* it is its flow's first */
	bool has_half; /* classifying has set `open.half` and the request's `to` */
	bool is_rechecked; /* conntrack has been given an entry for its flow */
	bool foreign_source; /* it leaves by a WAN, and its source is not the router's */
	bool private_source; /* or it is, but on an interface that the WAN may not know */
	bool refused; /* it has been turned into an ICMP error or a RST for its sender */
	__u8 reason; /* the outcome that says why it is not offloaded, or 0 */
};

/* Kept in a map: see verifier_merge(). */
struct tc_scratch {
	struct packet packet;
	struct hook_state hook;
	struct flow_request request;
	struct fragment_state fragment;
	struct error_state error;
	struct mss_state mss;
	struct route guard;
	struct refusal refusal __attribute__((aligned(8)));
	struct bpf_xfrm_state xfrm;
	struct ingress_state ingress;
	struct egress_state egress;
	__u32 outcome; /* of the last stage that ran */
};

MAP(xnat_work, PERCPU_ARRAY, __u32, struct tc_scratch, HOOKS, 0);

struct tc_ctx {
	struct __sk_buff *skb;
	struct run run;
	struct flow_ref ref;
	struct tc_scratch *scratch;
	/* The parts of `scratch` that most stages use. */
	struct packet *packet;
	struct hook_state *hook;
	struct flow_request *request;
};

/* Sets `ref`, if the key has a live flow. */
INLINE bool tc_find_flow(struct tc_ctx *ctx, const struct xnat_key *key)
{
	/* Given a const pointer into `ctx`, the analyzer takes all of it for unchanged. */
	const struct run run = ctx->run;

	return flow_find_live(&ctx->ref, &run, key);
}

INLINE bool tc_ctx_init(struct tc_ctx *ctx, struct __sk_buff *skb,
			const enum hook hook)
{
	const struct xnat_link *link = link_find(skb->ifindex);
	struct tc_scratch *scratch = map_at(&xnat_work, hook);

	if (!link || !scratch)
		return false;
	ctx->run = run_start(skb);
	ctx->skb = skb;
	ctx->scratch = scratch;
	ctx->packet = &scratch->packet;
	ctx->hook = &scratch->hook;
	ctx->request = &scratch->request;
	if (hook == HOOK_INGRESS) {
		ctx->hook->in = *link;
		ctx->hook->iif = skb->ifindex;
		scratch->ingress.probe = false;
	} else {
		ctx->hook->out = *link;
		ctx->hook->oif = skb->ifindex;
		ctx->hook->iif = skb->ingress_ifindex;
		ctx->request->inward = ctx->request->has_dnat = false;
		scratch->egress.has_half = scratch->egress.opened = false;
		scratch->egress.refused = scratch->egress.reason = 0;
	}
	WORD(scratch->mss.known) = 0;
	packet_start(ctx->packet, skb, link);
	return true;
}

/* Records a stage's outcome, and tells whether the next stage is to run. */
INLINE bool stage(const struct tc_ctx *ctx, enum xnat_outcome outcome)
{
	return stage_continues(&ctx->scratch->outcome, outcome);
}

/* Counts the outcome, and returns TC's action for it. */
INLINE int tc_finish(const struct tc_ctx *ctx, enum xnat_outcome outcome)
{
	stage(ctx, outcome);
	outcome = ctx->scratch->outcome;
	count(outcome, ctx->packet->segments, ctx->packet->bytes);
	return tc_action(outcome);
}

/* The outcome of a packet that egress lets out. */
INLINE enum xnat_outcome egress_accept(const struct tc_ctx *ctx)
{
	return ctx->hook->iif ? XNAT_BY_KERNEL : XNAT_OUT_ROUTER;
}

/* IPv6 is routed, never translated. */
INLINE bool nat_applies(const struct tc_ctx *ctx)
{
	return features.nat && !packet_is_ipv6(ctx->packet);
}

INLINE bool parse_routable_ipv6(const struct tc_ctx *ctx)
{
	return features.ipv6 && ctx->skb->protocol == bpf_htons(ETH_P_IPV6) &&
	       packet_parse_ipv6(ctx->packet, ctx->skb);
}

/* At egress, a fragment waits for the first only if it has a foreign source. */
INLINE enum xnat_outcome track_fragment(const struct tc_ctx *ctx,
					const enum hook hook)
{
	const bool egress = hook == HOOK_EGRESS;

	if (features.stateless || !ctx->packet->fragment)
		return XNAT_CONTINUE;
	return fragment_track(&(struct fragment_ctx){
		.run = &ctx->run,
		.packet = ctx->packet,
		.state = &ctx->scratch->fragment,
		.hook = hook,
		.ifindex = egress ? ctx->hook->oif : ctx->hook->iif,
		.outward = egress || ctx->hook->in.role == XNAT_LAN,
		.hold = !egress || ctx->scratch->egress.foreign_source,
	});
}

/* Whether the flow that the packet's key has found is really the packet's. */
INLINE bool flow_matches_packet(const struct tc_ctx *ctx)
{
	return !packet_is_ipv6(ctx->packet) ||
	       flow_has_addresses6(&ctx->ref, &ctx->packet->addresses);
}
