// SPDX-License-Identifier: GPL-2.0-only
/*
 * The accelerator for plain Ethernet. It carries a packet whole or passes it on
 * untouched, and is an object of its own because libxdp loads all that an
 * object holds.
 */
#include "accelerate.h"
#include "express.h"

char LICENSE[] SEC("license") = "GPL";

INLINE int carry(struct xdp_md *ctx, struct ethhdr *eth, const void *end,
		 const bool stateless, const bool ipv6)
{
	struct frame frame = { .eth = eth, .gate = ctx->ingress_ifindex };
	enum xnat_outcome outcome = XNAT_PASS_NEXT_HOP;
	const struct xnat_nexthop *hop = NULL;
	struct xnat_half *half = NULL;

	if (unlikely(!frame_parse(&frame, eth + 1, end,
				  bytes_between(eth + 1, end), ipv6)))
		return pass_up(XNAT_PASS_UNUSUAL, ctx);
	if (stateless) {
		hop = stateless_hop(&frame, ctx);
		if (likely(hop))
			outcome = frame_route(&frame, end, hop, hop->xdp_mtu);
	} else {
		outcome = half_lease(&frame, end, ctx, &half);
		if (likely(outcome == XNAT_CONTINUE)) {
			hop = &half->nexthop;
			outcome = frame_carry(&frame, end, half, hop->xdp_mtu);
		}
	}
	if (unlikely(outcome != XNAT_CONTINUE))
		return decline(outcome, &frame, end, ctx, stateless);
	frame_address(&frame, hop);
	count_carried(XNAT_BY_XDP, frame.length);
	return (int)bpf_redirect(hop->egress, 0);
}

INLINE int accelerate(struct xdp_md *ctx, const bool stateless)
{
	struct ethhdr *eth = (void *)(long)ctx->data;
	const void *end = (void *)(long)ctx->data_end;

	if (likely((void *)(eth + 1) + LEAST_PACKET <= end)) {
		if (likely(eth_type(eth) == bpf_htons(ETH_P_IP)))
			return carry(ctx, eth, end, stateless, false);
		if (features.ipv6 && eth_type(eth) == bpf_htons(ETH_P_IPV6))
			return carry(ctx, eth, end, stateless, true);
	}
	return pass_up(XNAT_PASS_UNUSUAL, ctx);
}

SEC("xdp")
int xnat_xdp(struct xdp_md *ctx)
{
	struct ethhdr *eth = (void *)(long)ctx->data;
	const void *end = (void *)(long)ctx->data_end;
	struct xnat_hot *hot = express_frame_place(eth, end);

	if (likely(hot)) {
		const struct xnat_nexthop *hop = &hot->half.nexthop;
		const __u32 now = clock_now();

		if (likely(hop_is_leased(hop, ctx->ingress_ifindex, now) &&
			   express_carry(eth,
					 bytes_between(eth, end) - ETH_HLEN,
					 hot, hop->xdp_mtu, XNAT_BY_XDP)))
			return (int)bpf_redirect(hop->egress, 0);
	}
	barrier();
	return accelerate(ctx, false);
}

SEC("xdp")
int xnat_xdp_route(struct xdp_md *ctx)
{
	return accelerate(ctx, true);
}
