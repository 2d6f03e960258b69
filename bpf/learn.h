/* SPDX-License-Identifier: GPL-2.0-only */
/* Learning, from what the kernel forwards, which flows may be carried. */
#pragma once

#include "visit.h"

INLINE bool links_are_carriable(const struct work *work)
{
	return (work->from.offload | work->link.offload) == XNAT_OFFLOAD_ALL;
}

/* Whether the short cut would have sent this packet to the same next hop. */
INLINE bool fib_agrees(const struct visit *out)
{
	__u8 dmac[ETH_ALEN];
	struct route route;
	__u8 differs = 0;

	if (!flow_route(&route, &out->run, &out->view, out->view.side,
			out->work->from_ifindex, out->work->packet.class) ||
	    route.fib.ifindex != out->work->ifindex)
		return false;
	if (!out->work->link.ethernet)
		return true;
	if (!route.resolved ||
	    bpf_skb_load_bytes(out->run.ctx, 0, dmac, sizeof(dmac)))
		return false;
#pragma unroll
	for (int i = 0; i < ETH_ALEN; i++)
		differs |= dmac[i] ^ route.fib.dmac[i];
	if (differs)
		return false;
	route_note_probe(&out->run, &route);
	return true;
}

/* A mark may be on only some of a flow's packets, so it is remembered. */
INLINE bool is_kept_in_kernel(const struct visit *out)
{
	const struct __sk_buff *skb = out->run.ctx;
	struct xnat_flow *flow = out->view.flow;
	const struct xnat_tuple tuple = key_matched_tuple(
		&flow->key[XNAT_INSIDE], flow_inside_tuple(flow, XNAT_INSIDE));

	if (!features.lengths.keep)
		return false;
	if (flow->keep_in_kernel)
		return true;
	if (!any_match(policy.lists.keep, features.lengths.keep, &tuple,
		       flow->key[XNAT_INSIDE].protocol, skb->mark))
		return false;
	flow->keep_in_kernel = 1;
	return true;
}

/* A packet that came in was found by the other half's key. */
INLINE void departure_warm(const struct visit *out)
{
	const struct xnat_key *key = flow_key(out->view.flow, out->view.side);
	const struct xnat_half *half = bpf_map_lookup_elem(&xnat_halves, key);

	if (half)
		hot_take_if_empty(&out->run, key, half);
}

/*
 * The kernel has forwarded this packet. Had netfilter rewritten it, it would
 * have arrived under another key than it leaves by, and the flow that it
 * belongs to here would never have heard from that side at ingress.
 */
INLINE void departure_confirm(const struct visit *out)
{
	const struct work *work = out->work;
	const struct view *view = &out->view;
	struct xnat_flow_end *end = near_end(view);

	view->flow->kernel_seen = out->run.now;
	if (work->from.role && work->from.role == end->role &&
	    links_are_carriable(work) && view->flow->kind != XNAT_ROUTER &&
	    end->has_sent && !is_kept_in_kernel(out) && fib_agrees(out)) {
		end->ifindex = work->from_ifindex;
		departure_warm(out);
	} else if (!flow_is_carried(view->flow)) {
		/* A carried flow is never handed back: conntrack has forgotten it. */
		end->ifindex = 0;
	}
}

/* Notes a packet that is leaving in its flow, which `work->key` finds. */
INLINE void departure_learn(struct visit *out)
{
	const struct work *work = out->work;
	const struct packet *packet = &work->packet;
	struct view *view = &out->view;

	if (!view_find(view, &work->key) || view->flow->state != XNAT_LIVE)
		return;
	/* Ingress has counted what it translated. */
	if (!work->inward && work->kind != XNAT_HAIRPIN)
		view_count(view, packet->segments, packet->bytes);
	if (is_later_fragment(packet))
		return;
	view->side |= work->inward;
	/* An answer counts only if ingress heard it: see departure_confirm. */
	if (view->side == XNAT_INSIDE || view->side == view->flow->originator)
		flow_track(&out->run, view, packet->tcp_flags);
	barrier();
	departure_confirm(out);
}
