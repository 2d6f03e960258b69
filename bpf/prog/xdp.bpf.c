// SPDX-License-Identifier: GPL-2.0-only
/*
 * XDP for plain Ethernet. It forwards a packet, or passes it on untouched. It is
 * an object of its own because libxdp loads all that an object holds.
 */
#include "fwd/xdp.h"
#include "fwd/xdp_trust.h"
#include "fwd/xdp_v4.h"

char LICENSE[] SEC("license") = "GPL";

INLINE int xdp_forward_ip(struct xdp_md *ctx, struct ethhdr *eth,
			  const void *end, const bool stateless,
			  const bool ipv6, bool has_no_flow)
{
	struct frame frame = { .eth = eth,
			       .iif = ctx->ingress_ifindex,
			       .has_no_flow = has_no_flow };
	const struct xnat_nexthop *nexthop = NULL;
	enum xnat_outcome outcome;

	if (unlikely(!frame_parse(&frame, eth + 1, end,
				  bytes_between(eth + 1, end), ipv6)))
		return xdp_pass(XNAT_PASS_UNUSUAL, ctx);
	outcome = xdp_lookup(&frame, end, ctx, stateless, &nexthop);
	if (likely(outcome == XNAT_CONTINUE))
		outcome = frame_forward(&frame, end, nexthop, nexthop->xdp_mtu,
					stateless);
	if (unlikely(outcome != XNAT_CONTINUE))
		return xdp_decline(outcome, &frame, end, ctx, stateless);
	frame_clamp_mss(&frame, end);
	macs_copy(eth, nexthop->dmac);
	count_offloaded(XNAT_BY_XDP, frame.length);
	return (int)bpf_redirect(nexthop->egress, 0);
}

INLINE int xdp_forward(struct xdp_md *ctx, const bool stateless,
		       bool has_no_flow)
{
	struct ethhdr *eth = (void *)(long)ONCE(ctx->data);
	const void *end = (void *)(long)ONCE(ctx->data_end);

	if (likely((void *)(eth + 1) + MIN_PACKET <= end)) {
		if (likely(eth_type(eth) == bpf_htons(ETH_P_IP)))
			return xdp_forward_ip(ctx, eth, end, stateless, false,
					      has_no_flow);
		if (features.ipv6 && eth_type(eth) == bpf_htons(ETH_P_IPV6))
			return xdp_forward_ip(ctx, eth, end, stateless, true,
					      false);
	}
	return xdp_pass(XNAT_PASS_UNUSUAL, ctx);
}

INLINE int xdp_with_table(struct xdp_md *ctx, const bool trusts)
{
	struct ethhdr *eth = (void *)(long)ctx->data;
	const void *end = (void *)(long)ctx->data_end;
	const struct ipv4_packet *packet = fastpath_v4_packet(eth, end);
	struct xnat_half *half = packet ? fastpath_v4_find(packet) : NULL;
	bool has_no_flow;
	__u32 egress = 0;

	if (likely(half)) {
		const struct xnat_nexthop *nexthop = &half->nexthop;
		const __u32 now = nexthop_clock();

		if (likely(nexthop_is_valid(nexthop, ctx->ingress_ifindex,
					    now) &&
			   fastpath_v4_forward(
				   eth, bytes_between(eth, end) - ETH_HLEN,
				   half, nexthop->xdp_mtu, TCP_CHANGES_STATE,
				   XNAT_BY_XDP)))
			return (int)bpf_redirect(nexthop->egress, 0);
	}
	end_fast_path();
	has_no_flow = packet && !half && fastpath_v4_has_ports(packet);
	if (half)
		egress = xdp_forward_tracked(ctx, eth, end, half, trusts);
	else if (trusts && has_no_flow)
		egress = xdp_forward_trusted(ctx, eth, end);
	return egress ? (int)bpf_redirect(egress, 0)
		      : xdp_forward(ctx, false, has_no_flow && !trusts);
}

SEC("xdp")
int xnat_xdp(struct xdp_md *ctx)
{
	return xdp_with_table(ctx, false);
}

/* Takes the place of xnat_xdp with --trust. */
SEC("xdp")
int xnat_xdp_trust(struct xdp_md *ctx)
{
	return xdp_with_table(ctx, true);
}

/* Takes the place of xnat_xdp with --stateless. */
SEC("xdp")
int xnat_xdp_route(struct xdp_md *ctx)
{
	return xdp_forward(ctx, true, false);
}
