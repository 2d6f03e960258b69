/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finding the interface that a frame on a port is for. Sizes are taken from the
 * maps: the verifier cannot know those, and so walks the rest of the program
 * once, not once for each kind of link.
 */
#pragma once

#include "underlay.h"
#include "unwrap.h"

#define MOST_HEADERS 0x7f

INLINE void *unwrapped(const struct frame *frame,
		       const struct wrapping *wrapping)
{
	__u64 size = wrapping->size;
	void *packet;

	barrier_var(size);
	packet = (void *)frame->eth + (size & MOST_HEADERS);
	/* The verifier ties a bounds check to the very pointer that it was of. */
	barrier_var(packet);
	return packet;
}

/* For a frame with a VLAN tag, a PPPoE header, or both. */
INLINE bool enter_link(struct frame *frame, struct wrapping *wrapping,
		       const struct xnat_rx_headers *framing)
{
	struct xnat_rx_demux_key key = { .port = frame->gate,
					 .vlan = framing->vlan,
					 .session = framing->session };
	const struct xnat_rx_demux *gate =
		key.session ? NULL : bpf_map_lookup_elem(&xnat_gates, &key);

	if (!gate) {
		mac_copy(key.smac, frame->eth->h_source);
		gate = bpf_map_lookup_elem(&xnat_gates, &key);
	}
	if (!gate || !mac_equal(frame->eth, gate->mac))
		return false;
	frame->gate = gate->ifindex;
	frame->vouched = true;
	wrapping->size = gate->size;
	return true;
}

/* A tunnel's packets count only from where the route to its far end leads. */
INLINE bool tunnel_expects(struct frame *frame, struct xnat_tunnel *tunnel,
			   struct xdp_md *ctx)
{
	const __u32 now = clock_now();
	struct run run;

	if (unlikely(!tunnel_is_leased(tunnel, now))) {
		if (!run_start(&run, ctx, now))
			return false;
		tunnel_renew(tunnel, &run);
	}
	if (frame->gate != tunnel->lower)
		frame_find_bridge(frame);
	return frame->gate == tunnel->lower &&
	       (frame->vouched || mac_equal(frame->eth, tunnel->tx.smac));
}

/* Steps into one of the instance's tunnels. Any other packet is left as it is. */
INLINE enum xnat_outcome enter_tunnel(struct frame *frame,
				      struct wrapping *wrapping,
				      struct xnat_rx_headers *framing,
				      const void *end, struct xdp_md *ctx)
{
	const struct iphdr *ip = unwrapped(frame, wrapping);
	const struct xnat_tunnel_demux *gate;
	struct xnat_tunnel_key key;
	struct xnat_tunnel *tunnel;
	struct wrapping inner;

	if (!tunnel_key_read(&key, &inner, ip, end))
		return XNAT_CONTINUE;
	gate = bpf_map_lookup_elem(&xnat_tunnel_ids, &key);
	if (!gate)
		return XNAT_CONTINUE;
	inner.size = gate->size;
	if (!unwrap_tunnel(wrapping, &inner, ip))
		return XNAT_PASS_UNUSUAL;
	tunnel = bpf_map_lookup_elem(&xnat_tunnels, &gate->ifindex);
	if (!tunnel || !tunnel_expects(frame, tunnel, ctx))
		return XNAT_PASS_NO_GATE;

	framing->tunnel = key;
	frame->gate = gate->ifindex;
	frame->may_be_bridged = false;
	frame->vouched = true;
	return XNAT_CONTINUE;
}

/* Sets the frame's gate, unless that is a bridge's with no tag. */
INLINE enum xnat_outcome enter(struct frame *frame, struct wrapping *wrapping,
			       struct xnat_rx_headers *framing, const void *end,
			       struct xdp_md *ctx)
{
	if (!unwrap_link(wrapping, framing, frame->eth, end) ||
	    !is_ip_type(wrapping->type))
		return XNAT_PASS_UNUSUAL;
	framing->port = frame->gate;
	framing->tunnel.remote = 0;
	if (!(framing->vlan | framing->session))
		frame->may_be_bridged = true;
	else if (!enter_link(frame, wrapping, framing))
		return XNAT_PASS_NO_GATE;
	if (!features.tunnels || wrapping->type != bpf_htons(ETH_P_IP))
		return XNAT_CONTINUE;
	return enter_tunnel(frame, wrapping, framing, end, ctx);
}
