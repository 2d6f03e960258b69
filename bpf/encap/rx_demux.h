/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finding the interface that a frame on a port is for. Header sizes are taken from
 * the maps: the verifier cannot know those, and so walks the rest of the program
 * once, not once for each kind of link.
 */
#pragma once

#include "encap/decap.h"
#include "fwd/fastpath.h"
#include "fwd/underlay.h"

#define MAX_ENCAP_SIZE 0x7f

INLINE void *inner_packet(const struct frame *frame, const struct decap *decap)
{
	__u64 size = decap->size;
	void *packet;

	keep_bounds_check(size);
	packet = (void *)frame->eth + (size & MAX_ENCAP_SIZE);
	/* The verifier ties a bounds check to the register that was checked. */
	keep_in_register(packet);
	return packet;
}

/* For a frame with a VLAN tag, a PPPoE header, or both. */
INLINE bool demux_link(struct frame *frame, struct decap *decap,
		       const struct xnat_rx_headers *rx)
{
	struct xnat_rx_demux_key key = { .port = frame->iif,
					 .vlan = rx->vlan,
					 .session = rx->session };
	const struct xnat_rx_demux *demux =
		key.session ? NULL : bpf_map_lookup_elem(&xnat_gates, &key);

	if (!demux) {
		mac_copy(key.smac, frame->eth->h_source);
		demux = bpf_map_lookup_elem(&xnat_gates, &key);
	}
	if (!demux || !mac_equal(frame->eth, demux->mac))
		return false;
	frame->iif = demux->ifindex;
	frame->mac_checked = true;
	decap->size = demux->size;
	return true;
}

/* A tunnel's packets must arrive where the route to its remote end leads. */
INLINE bool tunnel_ingress_is_valid(struct frame *frame,
				    struct xnat_tunnel *tunnel,
				    struct xdp_md *ctx)
{
	const struct run run = run_start(ctx);

	if (unlikely(!tunnel_is_fresh(tunnel, run.nexthop_now)))
		tunnel_refresh(tunnel, &run);
	if (frame->iif != tunnel->lower)
		frame_find_bridge(frame);
	return frame->iif == tunnel->lower &&
	       (frame->mac_checked || mac_equal(frame->eth, tunnel->tx.smac));
}

/* Steps into one of the instance's tunnels. Any other packet is left as it is. */
INLINE enum xnat_outcome demux_tunnel(struct frame *frame, struct decap *decap,
				      struct xnat_rx_headers *rx,
				      const void *end, struct xdp_md *ctx)
{
	const struct iphdr *ip = inner_packet(frame, decap);
	const struct xnat_tunnel_demux *demux;
	struct xnat_tunnel_key key;
	struct xnat_tunnel *tunnel;
	struct decap inner;

	if (!tunnel_key_read(&key, &inner, ip, end))
		return XNAT_CONTINUE;
	demux = bpf_map_lookup_elem(&xnat_tunnel_ids, &key);
	if (!demux)
		return XNAT_CONTINUE;
	inner.size = demux->size;
	if (!decap_tunnel(decap, &inner, ip))
		return XNAT_PASS_UNUSUAL;
	tunnel = bpf_map_lookup_elem(&xnat_tunnels, &demux->ifindex);
	if (!tunnel || !tunnel_ingress_is_valid(frame, tunnel, ctx))
		return XNAT_PASS_NO_GATE;

	rx->tunnel = key;
	frame->iif = demux->ifindex;
	frame->may_be_bridged = false;
	frame->mac_checked = true;
	return XNAT_CONTINUE;
}

/*
 * Sets the frame's `iif`. For an untagged frame on a bridge port, see
 * frame_find_bridge.
 */
INLINE enum xnat_outcome rx_demux(struct frame *frame, struct decap *decap,
				  struct xnat_rx_headers *rx, const void *end,
				  struct xdp_md *ctx)
{
	if (!decap_vlan_pppoe(decap, rx, frame->eth, end) ||
	    !is_ip_type(decap->type))
		return XNAT_PASS_UNUSUAL;
	rx->port = frame->iif;
	rx->tunnel.remote = 0;
	if (!(rx->vlan | rx->session))
		frame->may_be_bridged = true;
	else if (!demux_link(frame, decap, rx))
		return XNAT_PASS_NO_GATE;
	if (!features.tunnels || decap->type != bpf_htons(ETH_P_IP))
		return XNAT_CONTINUE;
	return demux_tunnel(frame, decap, rx, end, ctx);
}
