/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The fast path that XDP and TC share, for any plain frame with a valid next hop.
 * Every check comes before the first write, so a frame that it declines is
 * untouched.
 */
#pragma once

#include "fwd/nexthop.h"
#include "proto/frame.h"
#include "proto/rewrite.h"

INLINE struct xnat_half *frame_find_half(const struct frame *frame,
					 const struct key_words *key)
{
	struct xnat_half *half = half_find(key);
	const struct xnat_addresses6 *known;

	if (!frame->ipv6 || !half)
		return half;
	known = map_at(&xnat_flows6, half->flow);
	return known && addresses6_match(&frame->ip6->addresses, known,
					 half->side)
		       ? half
		       : NULL;
}

/*
 * An untagged frame is first taken to be for its port, so that a plain port pays
 * for no lookup. If that fails, this tells whether it is for a bridge, and sets
 * `iif`.
 */
INLINE bool frame_find_bridge(struct frame *frame)
{
	struct xnat_rx_demux_key key;
	const struct xnat_rx_demux *demux;

	if (!frame->may_be_bridged)
		return false;
	frame->may_be_bridged = false;
	key = (struct xnat_rx_demux_key){ .port = frame->iif };
	mac_copy(key.smac, frame->eth->h_source);
	demux = bpf_map_lookup_elem(&xnat_gates, &key);
	if (demux)
		frame->iif = demux->ifindex;
	return demux;
}

INLINE bool frame_has_nexthop(struct frame *frame,
			      const struct xnat_nexthop *nexthop, __u32 now)
{
	return likely(nexthop_is_valid(nexthop, frame->iif, now)) ||
	       (frame_find_bridge(frame) &&
		nexthop_is_valid(nexthop, frame->iif, now));
}

INLINE enum xnat_outcome frame_check(const struct frame *frame, const void *end,
				     const struct xnat_nexthop *nexthop,
				     __u32 mtu)
{
	if (unlikely(!frame_is_valid(frame, nexthop->ingress_mac,
				     nexthop->address_sum)))
		return XNAT_PASS_UNUSUAL;
	if (unlikely(frame_checksum_is_partial(frame, end,
					       nexthop->address_sum)))
		return XNAT_PASS_UNFINISHED;
	if (likely(frame->length <= mtu))
		return XNAT_CONTINUE;
	return mtu > XNAT_TX_TUNNEL ? XNAT_PASS_TOO_BIG : XNAT_PASS_TC_EGRESS;
}

/* `protocol` is a constant. The half's `ip_delta` includes the TTL's change. */
INLINE void half_rewrite(const struct xnat_half *half, void *ip,
			 const __u8 protocol, __u8 ttl)
{
	const struct headers at = headers_in_place(ip);

	if (has_ports(protocol))
		rewrite_ports(at, protocol, &half->to, half->l4_delta);
	rewrite_ttl(at, ttl);
	rewrite_addresses(at, &half->to, half->ip_delta);
}

/* frame_key has checked TCP's bounds, but the verifier does not know that here. */
INLINE void frame_translate(const struct frame *frame, const void *end,
			    const struct xnat_half *half)
{
	struct iphdr *ip = frame->ip;

	if (frame->protocol == IPPROTO_UDP)
		half_rewrite(half, ip, IPPROTO_UDP, ip->ttl);
	else if (frame->protocol == IPPROTO_TCP &&
		 (void *)(&frame->l4->tcp + 1) <= end)
		half_rewrite(half, ip, IPPROTO_TCP, ip->ttl);
	else if (frame->protocol == IPPROTO_ICMP)
		half_rewrite(half, ip, IPPROTO_ICMP, ip->ttl);
	else
		half_rewrite(half, ip, IPPROTO_RAW, ip->ttl);
}

INLINE struct xnat_half *half_of(const struct xnat_nexthop *nexthop)
{
	return container_of(nexthop, struct xnat_half, nexthop);
}

/* Unless `stateless`, the next hop is a half's. The caller sets the MACs. */
INLINE enum xnat_outcome frame_forward(const struct frame *frame,
				       const void *end,
				       const struct xnat_nexthop *nexthop,
				       __u32 mtu, const bool stateless)
{
	struct xnat_half *half = half_of(nexthop);
	const enum xnat_outcome outcome = frame_check(frame, end, nexthop, mtu);

	if (unlikely(outcome != XNAT_CONTINUE))
		return outcome;
	if (frame->ipv6) {
		frame->ip6->hops--;
	} else if (stateless) {
		rewrite_ttl(headers_in_place(frame->ip), frame->ip->ttl);
		l3_checksum_add(headers_in_place(frame->ip), TTL_DELTA);
	} else {
		frame_translate(frame, end, half);
	}
	if (!stateless)
		half_count(half, 1, frame->length);
	return XNAT_CONTINUE;
}
