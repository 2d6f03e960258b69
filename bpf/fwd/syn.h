/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A trusted flow's SYNs at XDP. The usual TCP stacks put the MSS first among the
 * options; any other SYN is left to TC.
 */
#pragma once

#include "fwd/fastpath.h"

/* NULL unless the frame's first option is the MSS. */
INLINE struct mss_option *frame_mss_option(const struct frame *frame,
					   const void *end)
{
	struct tcp_header *tcp = &frame->l4->tcp;
	struct mss_option *option = (void *)(tcp + 1);

	return (void *)(option + 1) <= end && option->kind == TCP_OPTION_MSS &&
			       option->size == sizeof(*option) &&
			       tcp->offset >> 4 > sizeof(*tcp) / 4 &&
			       frame->length >= sizeof(*frame->ip) +
							sizeof(*tcp) +
							sizeof(*option)
		       ? option
		       : NULL;
}

/* Sets the frame's `mss`, if both of its flow's routes are cached. */
INLINE bool frame_set_mss(struct frame *frame, const struct run *run,
			  const struct flow_ref *ref)
{
	const struct xnat_nexthop *forth = &ref->half->nexthop;
	const struct xnat_half *back = other_half(ref);

	if (!back || !nexthop_has_route(forth, frame->iif, run->nexthop_now) ||
	    !nexthop_has_route(&back->nexthop, forth->egress, run->nexthop_now))
		return false;
	if (features.mss_clamp)
		frame->mss =
			(forth->mtu < back->nexthop.mtu ? forth->mtu
							: back->nexthop.mtu) -
			sizeof(*frame->ip) - sizeof(frame->l4->tcp);
	return true;
}

/* For a frame that is being forwarded. */
INLINE void frame_clamp_mss(const struct frame *frame, const void *end)
{
	struct mss_option *option = (void *)(&frame->l4->tcp + 1);
	const __be16 mss = bpf_htons(frame->mss);

	if (!frame->mss || (void *)(option + 1) > end ||
	    bpf_ntohs(option->mss) <= frame->mss)
		return;
	l4_checksum_add(headers_in_place(frame->ip), IPPROTO_TCP,
			delta_between(option->mss, mss), 0);
	option->mss = mss;
}
