/* SPDX-License-Identifier: GPL-2.0-only */
/* TC egress: refusing a new flow, and telling its host by ICMP (RFC 5508 REQ-8). */
#pragma once

#include "tc/ctx.h"

#define ICMP_PROHIBITED 13
#define REFUSALS_PER_SECOND 10
#define REFUSAL_TTL 64

struct refusal {
	struct iphdr ip;
	struct icmp_header icmp;
	struct iphdr quote;
	__u8 quoted_transport[8];
};

INLINE bool refusal_rate_allows(const struct run *run, __be32 host)
{
	__u32 *last = map_at(&xnat_refusals, bpf_ntohl(host) * 0x9e3779b1U >>
						     (32 - XNAT_REFUSAL_BITS));
	const __u32 interval = config.second / REFUSALS_PER_SECOND;

	/* Another CPU's stamp may lie a little ahead. */
	if (!last || run->now - *last + interval < 2 * interval)
		return false;
	*last = run->now;
	return true;
}

/* Turns the packet, at egress, into the error, and sends it back. */
INLINE bool refusal_send(const struct tc_ctx *ctx)
{
	const struct hook_state *hook = ctx->hook;
	const struct packet *packet = ctx->packet;
	struct __sk_buff *skb = ctx->skb;
	const __be16 type = bpf_htons(ETH_P_IP);
	struct refusal refusal = {
		.ip = { .version = 4,
			.ihl = 5,
			.tot_len = bpf_htons(sizeof(refusal)),
			.frag_off = IP_DF,
			.ttl = REFUSAL_TTL,
			.protocol = IPPROTO_ICMP },
		.icmp = { .type = ICMP_UNREACHABLE, .code = ICMP_PROHIBITED },
	};

	if (!hook->in.addr || !hook->in.ethernet || packet->has_options ||
	    is_later_fragment(packet) ||
	    !refusal_rate_allows(&ctx->run, packet->key.tuple.saddr) ||
	    !packet_read(skb, packet, packet->l3, &refusal.quote,
			 sizeof(refusal) - offsetof(struct refusal, quote)))
		return false;
	refusal.ip.tos = packet->class & ~ECN_BITS;
	refusal.ip.saddr = hook->in.addr;
	refusal.ip.daddr = packet->key.tuple.saddr;
	refusal.ip.check = checksum_of(&refusal.ip, sizeof(refusal.ip));
	refusal.icmp.checksum = checksum_of(
		&refusal.icmp, sizeof(refusal) - sizeof(refusal.ip));

	if ((!packet->l3 && bpf_skb_change_head(skb, ETH_HLEN, 0)) ||
	    bpf_skb_change_tail(skb, ETH_HLEN + sizeof(refusal), 0) ||
	    bpf_skb_store_bytes(skb, offsetof(struct ethhdr, h_proto), &type,
				sizeof(type), 0) ||
	    bpf_skb_store_bytes(skb, ETH_HLEN, &refusal, sizeof(refusal), 0))
		return false;
	skb_tag(skb);
	bpf_redirect_neigh(hook->iif, NULL, 0, 0);
	return true;
}

/* For a packet that got no flow. The kernel forwards what needs no translation. */
INLINE enum xnat_outcome egress_refuse(const struct tc_ctx *ctx)
{
	const enum xnat_outcome outcome = ctx->scratch->outcome;
	const bool no_room = outcome == XNAT_DROP_TABLE_FULL ||
			     outcome == XNAT_DROP_HOST_LIMIT;

	if (ctx->request->kind == XNAT_ROUTED)
		return no_room ? XNAT_BY_KERNEL_FULL : XNAT_BY_KERNEL;
	if (features.nat && (no_room || outcome == XNAT_DROP_NO_PORT) &&
	    !ctx->scratch->egress.open.retry_will_do &&
	    ctx->hook->in.role == XNAT_LAN && ctx->request->kind == XNAT_NAT)
		ctx->scratch->egress.icmp_sent = refusal_send(ctx);
	return ctx->scratch->outcome;
}
