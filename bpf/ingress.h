/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * TC ingress: carries what the fast path declined, and translates the
 * destination of what goes up to the kernel.
 */
#pragma once

#include "count.h"
#include "frame.h"
#include "guard.h"
#include "send.h"
#include "table.h"
#include "visit.h"

/* An error belongs to a flow if it goes back to the quoted packet's sender. */
INLINE bool arrival_find_flow(struct visit *in)
{
	const struct packet *packet = &in->work->packet;
	struct xnat_key key = packet->key;

	if (packet->kind == PACKET_ERROR) {
		if (packet->icmp_type == ICMP_REDIRECT ||
		    packet->quote.tuple.saddr != key.tuple.daddr)
			return false;
		key = key_reversed(&packet->quote);
	} else if (packet->kind > PACKET_FRAGMENT) {
		return false;
	}
	return view_find_live(&in->view, &in->run, &key) &&
	       near_end(&in->view)->role == in->work->link.role;
}

/*
 * A flow's packets count only on the interface where the kernel accepted
 * them, or on the one that the route back to their sender has moved to.
 */
INLINE bool arrival_is_expected(struct visit *in)
{
	struct xnat_end *end = near_end(&in->view);
	const __u32 expected = end->ifindex;

	if (!expected || expected == in->work->ifindex)
		return true;
	if (!in->work->link.ethernet ||
	    !flow_route(&in->work->route, &in->run, in->view.flow,
			in->view.side ^ 1, far_end(&in->view)->ifindex,
			in->work->packet.tos) ||
	    in->work->route.fib.ifindex != in->work->ifindex)
		return false;
	end->ifindex = in->work->ifindex;
	return true;
}

/* The route has left the flow's interfaces, for now or for good. */
INLINE enum xnat_outcome arrival_lost_route(struct visit *in,
					    const struct xnat_link *to)
{
	struct xnat_table *table = map_at(&xnat_table, 0);

	if (in->view.flow->kind == XNAT_NAT && to && to->role == XNAT_WAN) {
		/* A LAN that is down leaves its hosts to the default route. */
		if (in->view.side == XNAT_OUTSIDE)
			return XNAT_DROP_NO_ROUTE;
		/* A DHCP client may be about to put the same address back. */
		if (!to->addr)
			return XNAT_DROP_NO_ADDRESS;
	}
	if (table)
		flow_kill(&in->run, table, in->view.flow);
	return XNAT_UP_NO_ROUTE;
}

/* Finds the next hop of a carried flow's packet, and leases it. */
INLINE enum xnat_outcome arrival_route(struct visit *in)
{
	const struct view *view = &in->view;
	const struct xnat_link *to;

	if (hop_is_leased(&view->half->hop, in->work->ifindex, in->run.now)) {
		route_from_hop(&in->work->route, &view->half->hop);
		return XNAT_CONTINUE;
	}
	if (!flow_route(&in->work->route, &in->run, view->flow, view->side,
			in->work->ifindex, in->work->packet.tos))
		return XNAT_UP_NO_ROUTE;
	to = link_find(in->work->route.fib.ifindex);
	if (!to || !view_may_leave_by(view, to))
		return arrival_lost_route(in, to);

	in->work->probe = route_needs_probe(&in->run, &in->work->route);
	/* A lease would hide the packets after an error or a RST from the timer. */
	if (in->work->route.resolved && in->work->packet.kind == PACKET_FLOW &&
	    !(in->work->packet.tcp_flags & TCP_RST))
		view_lease(view, &in->run, &in->work->route, in->work->ifindex,
			   &in->work->link, to);
	return XNAT_CONTINUE;
}

/* Returns XNAT_CONTINUE if the packet is to go round the kernel. */
INLINE enum xnat_outcome arrival_decide(struct visit *in)
{
	const struct packet *packet = &in->work->packet;
	enum xnat_outcome outcome;

	if (!arrival_is_expected(in))
		return XNAT_UP_NOT_CARRIED;
	if (packet->kind == PACKET_FLOW) {
		flow_track(&in->run, &in->view, packet->tcp_flags);
		/* Every handshake is the firewall's to judge. */
		if (packet->tcp_flags & TCP_SYN ||
		    !view_is_carried(&in->run, &in->view))
			return XNAT_UP_NOT_CARRIED;
	} else if (packet->kind != PACKET_ERROR ||
		   !flow_is_carried(in->view.flow) ||
		   !is_unicast(packet->key.tuple.saddr)) {
		return XNAT_UP_NOT_CARRIED;
	}

	outcome = packet_needs_kernel(packet);
	if (outcome == XNAT_CONTINUE)
		outcome = arrival_route(in);
	if (outcome == XNAT_CONTINUE &&
	    packet->largest > in->work->route.fib.mtu_result)
		return XNAT_UP_TOO_BIG;
	return outcome;
}

INLINE bool arrival_translate(const struct visit *in)
{
	const struct xnat_half *half = in->view.half;
	struct xnat_tuple outer = half->to;

	if (in->work->packet.kind == PACKET_FLOW)
		return packet_rewrite(in->run.ctx, &in->work->packet,
				      &half->to);
	if (in->view.flow->kind == XNAT_ROUTED)
		return true;
	/* An error keeps its sender, unless that is on the inside. */
	if (in->view.side == XNAT_OUTSIDE)
		outer.saddr = in->work->packet.key.tuple.saddr;
	return error_rewrite(in->run.ctx, &in->work->packet, half, &outer);
}

INLINE enum xnat_outcome arrival_of_flow(struct visit *in)
{
	const bool from_nat_wan =
		features.nat && in->work->link.role == XNAT_WAN;
	const bool error = in->work->packet.kind == PACKET_ERROR;
	enum xnat_outcome outcome;

	if (from_nat_wan && in->work->packet.kind == PACKET_FRAGMENT)
		return XNAT_DROP_FRAGMENT;
	outcome = settle(in->work, arrival_decide(in));
	if (outcome != XNAT_CONTINUE &&
	    (!from_nat_wan || tc_action(outcome) == TC_ACT_SHOT))
		return outcome;

	if (!arrival_translate(in))
		return XNAT_DROP_INTERNAL;
	if (!error)
		view_count(&in->view, in->work->packet.segments,
			   in->work->packet.bytes);
	if (outcome != XNAT_CONTINUE)
		/* No egress program will count it on a foreign interface. */
		return in->view.flow->foreign ? XNAT_BY_KERNEL : outcome;

	if (!packet_send(&in->run, &in->work->packet, &in->work->route,
			 in->work->probe))
		return XNAT_DROP_INTERNAL;
	return error ? XNAT_BY_TC_ERROR : XNAT_BY_TC;
}

INLINE enum xnat_outcome arrival_handle(struct visit *in)
{
	const struct xnat_tuple *tuple = &in->work->packet.key.tuple;
	enum xnat_outcome outcome = XNAT_UP_NO_FLOW;

	if (arrival_find_flow(in))
		outcome = arrival_of_flow(in);
	else if (features.nat && in->work->link.role == XNAT_WAN &&
		 is_inside(&in->run, in->work->ifindex, &in->work->link,
			   tuple->daddr, tuple->saddr))
		return XNAT_DROP_WAN_TO_LAN;

	outcome = settle(in->work, outcome);
	if (tc_action(outcome) == TC_ACT_UNSPEC &&
	    in->work->link.role == XNAT_LAN &&
	    may_leak(&in->run, &in->work->packet, in->work->ifindex))
		return XNAT_DROP_WAN_MISSING;
	return outcome;
}
