// SPDX-License-Identifier: GPL-2.0-only
/*
 * The accelerator for bridges, VLANs, PPPoE and GRE. It takes the place of
 * xdp.bpf.c, on every port, when any link of the instance has ports beneath it.
 */
#include "accelerate.h"
#include "gate.h"
#include "memo.h"

char LICENSE[] SEC("license") = "GPL";

struct passage {
	struct frame frame;
	struct wrapping wrapping;
	struct xnat_encap_cache
		*draft; /* in a map, to spare the stack and the verifier */
	struct xnat_half *half;
};

/* Sets `*mtu` to 0 if only TC may send to the hop. */
INLINE bool passage_find_exit(struct passage *passage,
			      const struct xnat_nexthop *hop, __u32 *mtu)
{
	const __u32 kind = hop->xdp_mtu;

	*mtu = kind == XNAT_TX_NONE ? 0 : hop->mtu;
	return kind == XNAT_TX_NONE ||
	       exit_find(passage->draft, &passage->frame, hop, kind);
}

INLINE enum xnat_outcome passage_route(struct passage *passage, const void *end,
				       struct xdp_md *ctx)
{
	const struct xnat_nexthop *hop = stateless_hop(&passage->frame, ctx);
	__u32 mtu;

	if (unlikely(!hop))
		return XNAT_PASS_NEXT_HOP;
	if (unlikely(!passage_find_exit(passage, hop, &mtu)))
		return XNAT_PASS_NO_WAY;
	return frame_route(&passage->frame, end, hop, mtu);
}

INLINE enum xnat_outcome passage_carry(struct passage *passage, const void *end,
				       struct xdp_md *ctx)
{
	struct frame *frame = &passage->frame;
	const enum xnat_outcome outcome =
		half_lease(frame, end, ctx, &passage->half);
	__u32 mtu;

	if (unlikely(outcome != XNAT_CONTINUE))
		return outcome;
	if (unlikely(
		    !passage_find_exit(passage, &passage->half->nexthop, &mtu)))
		return XNAT_PASS_NO_WAY;
	return frame_carry(frame, end, passage->half, mtu);
}

INLINE int carry(struct passage *passage, const void *end, struct xdp_md *ctx,
		 const bool stateless, const bool ipv6)
{
	struct frame *frame = &passage->frame;
	enum xnat_outcome outcome;

	if (unlikely(!frame_parse(frame, unwrapped(frame, &passage->wrapping),
				  end, passage->wrapping.room, ipv6) ||
		     !ecn_is_settled(frame, &passage->wrapping)))
		return pass_up(XNAT_PASS_UNUSUAL, ctx);
	outcome = stateless ? passage_route(passage, end, ctx)
			    : passage_carry(passage, end, ctx);
	if (unlikely(outcome != XNAT_CONTINUE))
		return decline(outcome, frame, end, ctx, stateless);

	if (!stateless && !ipv6)
		memo_keep(passage->draft, passage->half, frame);
	return leave(ctx, &passage->wrapping, frame->length,
		     (int)(bytes_between(frame->ip, end) - frame->length),
		     &passage->draft->tx, &passage->draft->outer);
}

INLINE int accelerate(struct xdp_md *ctx, const bool stateless)
{
	const void *end = (void *)(long)ctx->data_end;
	struct passage passage = {
		.frame = { .eth = (void *)(long)ctx->data,
			   .gate = ctx->ingress_ifindex },
		.draft = map_at(&xnat_memos, XNAT_ENCAP_SCRATCH),
	};
	enum xnat_outcome outcome = XNAT_PASS_UNUSUAL;

	if (likely(passage.draft &&
		   (void *)(passage.frame.eth + 1) + LEAST_PACKET <= end))
		outcome = enter(&passage.frame, &passage.wrapping,
				&passage.draft->rx, end, ctx);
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
	const int verdict = memo_carry(ctx);

	barrier();
	return likely(verdict != DECLINED) ? verdict : accelerate(ctx, false);
}

SEC("xdp")
int xnat_xdp_route(struct xdp_md *ctx)
{
	return accelerate(ctx, true);
}
