// SPDX-License-Identifier: GPL-2.0-only
/*
 * XDP for plain Ethernet. It forwards a packet, or passes it on untouched. It is
 * an object of its own because libxdp loads all that an object holds.
 */
#include "fwd/fastpath_v4.h"
#include "fwd/xdp.h"

char LICENSE[] SEC("license") = "GPL";

INLINE int xdp_forward_ip(struct xdp_md *ctx, struct ethhdr *eth,
			  const void *end, const bool stateless,
			  const bool ipv6)
{
	struct frame frame = { .eth = eth, .iif = ctx->ingress_ifindex };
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
	macs_copy(eth, nexthop->dmac);
	count_offloaded(XNAT_BY_XDP, frame.length);
	return (int)bpf_redirect(nexthop->egress, 0);
}

INLINE int xdp_forward(struct xdp_md *ctx, const bool stateless)
{
	struct ethhdr *eth = (void *)(long)ctx->data;
	const void *end = (void *)(long)ctx->data_end;

	if (likely((void *)(eth + 1) + MIN_PACKET <= end)) {
		if (likely(eth_type(eth) == bpf_htons(ETH_P_IP)))
			return xdp_forward_ip(ctx, eth, end, stateless, false);
		if (features.ipv6 && eth_type(eth) == bpf_htons(ETH_P_IPV6))
			return xdp_forward_ip(ctx, eth, end, stateless, true);
	}
	return xdp_pass(XNAT_PASS_UNUSUAL, ctx);
}

SEC("xdp")
int xnat_xdp(struct xdp_md *ctx)
{
	struct ethhdr *eth = (void *)(long)ctx->data;
	const void *end = (void *)(long)ctx->data_end;
	struct xnat_hot *hot = fastpath_v4_lookup(eth, end);

	if (likely(hot)) {
		const struct xnat_nexthop *nexthop = &hot->half.nexthop;
		const __u32 now = clock_now();

		if (likely(nexthop_is_valid(nexthop, ctx->ingress_ifindex,
					    now) &&
			   fastpath_v4_forward(
				   eth, bytes_between(eth, end) - ETH_HLEN, hot,
				   nexthop->xdp_mtu, XNAT_BY_XDP)))
			return (int)bpf_redirect(nexthop->egress, 0);
	}
	end_fast_path();
	return xdp_forward(ctx, false);
}

/* Takes the place of xnat_xdp with --stateless. */
SEC("xdp")
int xnat_xdp_route(struct xdp_md *ctx)
{
	return xdp_forward(ctx, true);
}
