// SPDX-License-Identifier: GPL-2.0-only
/*
 * The accelerator for bridges, VLANs, PPPoE and GRE. It takes the place of
 * xdp.bpf.c, on every port, when any link of the instance has ports beneath it.
 */
#include "accelerate.h"
#include "wrap.h"

char LICENSE[] SEC("license") = "GPL";

struct passage {
	struct frame frame;
	struct wrapping wrapping;
	struct exit exit;
	struct inherited outer;
	const struct xnat_hop *hop;
};

/* Sets `*mtu` to 0 if only TC may send to the hop. */
INLINE enum xnat_outcome passage_find_exit(struct passage *passage, __u32 *mtu)
{
	const struct xnat_hop *hop = passage->hop;

	*mtu = hop->xdp_mtu;
	if (*mtu == XNAT_EXIT_NONE || *mtu > XNAT_EXIT_TUNNEL)
		return XNAT_CONTINUE;
	if (!exit_find(&passage->exit, hop, *mtu))
		return XNAT_PASS_NO_WAY;
	*mtu = hop->mtu;
	return XNAT_CONTINUE;
}

INLINE enum xnat_outcome passage_forward(struct passage *passage,
					 const void *end, struct xdp_md *ctx,
					 const bool stateless)
{
	struct frame *frame = &passage->frame;
	struct xnat_half *half = NULL;
	enum xnat_outcome outcome;
	__u32 mtu;

	if (stateless) {
		passage->hop = stateless_hop(frame, ctx);
		if (unlikely(!passage->hop))
			return XNAT_PASS_NEXT_HOP;
	} else {
		outcome = half_lease(frame, end, ctx, &half);
		if (unlikely(outcome != XNAT_CONTINUE))
			return outcome;
		passage->hop = &half->hop;
	}
	outcome = passage_find_exit(passage, &mtu);
	if (unlikely(outcome != XNAT_CONTINUE))
		return outcome;
	return stateless ? frame_route(frame, end, passage->hop, mtu)
			 : frame_carry(frame, end, half, mtu);
}

INLINE int carry(struct passage *passage, const void *end, struct xdp_md *ctx,
		 const bool stateless, const bool ipv6)
{
	struct frame *frame = &passage->frame;
	enum xnat_outcome outcome;
	__u32 port;

	if (unlikely(!frame_parse(frame, unwrapped(frame, &passage->wrapping),
				  end, passage->wrapping.room, ipv6) ||
		     !ecn_is_settled(frame, &passage->wrapping)))
		return pass_up(XNAT_PASS_UNUSUAL, ctx);
	outcome = passage_forward(passage, end, ctx, stateless);
	if (unlikely(outcome != XNAT_CONTINUE))
		return decline(outcome, frame, end, ctx, stateless);

	if (passage->exit.tunnel)
		passage->outer = inherit(frame, &passage->exit.tunnel->form);
	port = wrap(ctx, &passage->wrapping, frame->length, passage->hop,
		    &passage->exit, &passage->outer);
	count(likely(port) ? XNAT_BY_XDP : XNAT_DROP_INTERNAL, 1,
	      frame->length);
	return likely(port) ? (int)bpf_redirect(port, 0) : XDP_DROP;
}

INLINE int accelerate(struct xdp_md *ctx, const bool stateless)
{
	const void *end = (void *)(long)ctx->data_end;
	struct passage passage = {
		.frame = { .eth = (void *)(long)ctx->data,
			   .gate = ctx->ingress_ifindex },
	};
	enum xnat_outcome outcome = XNAT_PASS_UNUSUAL;

	if (likely((void *)(passage.frame.eth + 1) + LEAST_PACKET <= end))
		outcome = unwrap(&passage.frame, &passage.wrapping, end, ctx);
	if (unlikely(outcome != XNAT_CONTINUE))
		return pass_up(outcome, ctx);
	if (likely(passage.wrapping.type == bpf_htons(ETH_P_IP)))
		return carry(&passage, end, ctx, stateless, false);
	return features.ipv6 ? carry(&passage, end, ctx, stateless, true)
			     : pass_up(XNAT_PASS_UNUSUAL, ctx);
}

SEC("xdp")
int xnat_xdp(struct xdp_md *ctx)
{
	return accelerate(ctx, false);
}

SEC("xdp")
int xnat_xdp_route(struct xdp_md *ctx)
{
	return accelerate(ctx, true);
}
