// SPDX-License-Identifier: GPL-2.0-only
/*
 * XDP for bridges, VLANs, PPPoE and GRE. It takes the place of xdp.bpf.c, on every
 * port, when any of xnat's interfaces has lower devices.
 */
#include "encap/encap_cache.h"
#include "encap/rx_demux.h"
#include "fwd/xdp.h"

char LICENSE[] SEC("license") = "GPL";

/* `entry` gathers the frame's headers in a map, to spare the stack and the verifier. */
INLINE int xdp_forward_ip(struct xdp_md *ctx, struct frame *frame,
			  const void *end, const struct decap *decap,
			  struct xnat_encap_cache *entry, const bool stateless,
			  const bool ipv6)
{
	const struct xnat_nexthop *nexthop = NULL;
	enum xnat_outcome outcome;

	if (unlikely(!frame_parse(frame, inner_packet(frame, decap), end,
				  decap->room, ipv6) ||
		     !ecn_needs_no_update(frame, decap)))
		return xdp_pass(XNAT_PASS_UNUSUAL, ctx);
	outcome = xdp_lookup(frame, end, ctx, stateless, &nexthop);
	if (likely(outcome == XNAT_CONTINUE) &&
	    unlikely(!encap_resolve(entry, frame, nexthop)))
		outcome = XNAT_PASS_NO_WAY;
	verifier_merge();
	if (likely(outcome == XNAT_CONTINUE))
		outcome = frame_forward(frame, end, nexthop, entry->mtu,
					stateless);
	if (unlikely(outcome != XNAT_CONTINUE))
		return xdp_decline(outcome, frame, end, ctx, stateless);

	frame_clamp_mss(frame, end);
	if (!stateless && !ipv6)
		encap_cache_store(entry, half_of(nexthop), frame);
	return encap_and_redirect(
		ctx, decap, frame->length,
		(int)(bytes_between(frame->ip, end) - frame->length),
		&entry->tx, &entry->outer);
}

/* Or the verifier would walk the rest once for each combination of headers. */
INLINE void frame_forget_layers(struct frame *frame, struct decap *decap)
{
	decap->size = verifier_forget(decap->size) & 0x7f;
	decap->ecn = verifier_forget(decap->ecn);
	decap->has_length = verifier_forget(decap->has_length);
	frame->may_be_bridged = verifier_forget(frame->may_be_bridged);
	frame->mac_checked = verifier_forget(frame->mac_checked);
}

INLINE int xdp_forward(struct xdp_md *ctx, const bool stateless)
{
	const void *end = (void *)(long)ctx->data_end;
	struct frame frame = { .eth = (void *)(long)ctx->data,
			       .iif = ctx->ingress_ifindex };
	struct xnat_encap_cache *entry =
		map_at(&xnat_memos, XNAT_ENCAP_SCRATCH);
	enum xnat_outcome outcome = XNAT_PASS_UNUSUAL;
	struct decap decap = {};

	if (likely(entry && (void *)(frame.eth + 1) + MIN_PACKET <= end))
		outcome = rx_demux(&frame, &decap, &entry->rx, end, ctx);
	if (unlikely(outcome != XNAT_CONTINUE))
		return xdp_pass(outcome, ctx);
	frame_forget_layers(&frame, &decap);
	if (likely(decap.type == bpf_htons(ETH_P_IP)))
		return xdp_forward_ip(ctx, &frame, end, &decap, entry,
				      stateless, false);
	if (features.ipv6)
		return xdp_forward_ip(ctx, &frame, end, &decap, entry,
				      stateless, true);
	return xdp_pass(XNAT_PASS_UNUSUAL, ctx);
}

SEC("xdp")
int xnat_xdp(struct xdp_md *ctx)
{
	const int verdict = encap_cache_forward(ctx);

	end_fast_path();
	return likely(verdict != DECLINED) ? verdict : xdp_forward(ctx, false);
}

SEC("xdp")
int xnat_xdp_route(struct xdp_md *ctx)
{
	return xdp_forward(ctx, true);
}
