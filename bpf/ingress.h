/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * TC ingress: carries what the fast path declined, and translates the
 * destination of what goes up to the kernel.
 */
#pragma once

#include "admit.h"
#include "count.h"
#include "fragment.h"
#include "frame.h"
#include "guard.h"
#include "mss.h"
#include "note.h"
#include "split.h"
#include "table.h"
#include "visit.h"

/* A forward's flows end with its lifetime. Returns whether this one has. */
INLINE bool arrival_outlives_rule(const struct visit *in)
{
	struct xnat_flow *flow = in->view.flow;
	struct xnat_table *table = table_find();
	struct work *work = in->work;

	if (!flow_may_be_timed(flow) || !table)
		return false;
	work->admitted = flow->key[XNAT_OUTSIDE];
	if (flow->kind == XNAT_HAIRPIN)
		work->admitted = flow->key[XNAT_INSIDE];
	work->target.origin = XNAT_OUTBOUND;
	barrier();
	rule_find_inbound(&policy, features.lengths.rules, &work->admitted,
			  true, rule_clock(), &work->target);
	barrier();
	return work->target.origin != XNAT_FORWARD &&
	       flow_kill(&in->run, table, flow);
}

/* An error belongs to a flow if it goes back to the quoted packet's sender. */
INLINE bool arrival_find_flow(struct visit *in)
{
	struct work *work = in->work;
	const struct packet *packet = &work->packet;

	work->key = packet->key;
	if (packet->kind == PACKET_ERROR) {
		if (packet->icmp_type == ICMP_REDIRECT ||
		    packet->quote.tuple.saddr != packet->key.tuple.daddr)
			return false;
		work->key = key_reversed(&packet->quote);
	} else if (packet->kind != PACKET_FLOW) {
		return false;
	}
	return view_find_live(&in->view, &in->run, &work->key) &&
	       near_end(&in->view)->role == work->link.role &&
	       visit_owns_view(in) && !arrival_outlives_rule(in);
}

/*
 * A flow's packets count only on the interface where the kernel accepted
 * them, or on the one that the route back to their sender has moved to.
 */
INLINE bool arrival_is_expected(struct visit *in)
{
	struct xnat_flow_end *end = near_end(&in->view);
	const __u32 expected = end->ifindex;

	if (!expected || expected == in->work->ifindex)
		return true;
	if (in->work->link.offload == XNAT_OFFLOAD_NONE ||
	    !flow_route(&in->work->route, &in->run, &in->view,
			in->view.side ^ 1, far_end(&in->view)->ifindex,
			in->work->packet.class) ||
	    in->work->route.fib.ifindex != in->work->ifindex)
		return false;
	end->ifindex = in->work->ifindex;
	return true;
}

/* The route has left the flow's interfaces, for now or for good. */
INLINE enum xnat_outcome arrival_lost_route(struct visit *in,
					    const struct xnat_link *to)
{
	struct xnat_table *table = table_find();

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

	if (hop_is_leased(&view->half->nexthop, in->work->ifindex,
			  in->run.now)) {
		route_from_hop(&in->work->route, &view->half->nexthop);
		return XNAT_CONTINUE;
	}
	if (!flow_route(&in->work->route, &in->run, view, view->side,
			in->work->ifindex, in->work->packet.class))
		return XNAT_UP_NO_ROUTE;
	to = link_find(in->work->route.fib.ifindex);
	if (!to || !view_may_leave_by(view, to))
		return arrival_lost_route(in, to);

	route_fit_link(&in->work->route, &in->run, to);
	barrier();
	in->work->probe = route_needs_probe(&in->run, &in->work->route);
	/* A lease would hide the packets after an error or a RST from the timer. */
	if (in->work->route.resolved && in->work->packet.kind == PACKET_FLOW &&
	    !(in->work->packet.tcp_flags & TCP_RST))
		view_lease(view, &in->run, &in->work->route, in->work->ifindex,
			   &in->work->link, to);
	return XNAT_CONTINUE;
}

INLINE bool arrival_is_carried(struct visit *in)
{
	const struct packet *packet = &in->work->packet;
	const struct view *view = &in->view;

	if (packet->kind == PACKET_ERROR) {
		/* Conntrack could make nothing of one that is about a hairpin. */
		if (view->flow->kind == XNAT_HAIRPIN)
			return far_end(view)->ifindex;
		return flow_is_carried(view->flow) &&
		       (packet->key.ipv6 ||
			is_unicast(packet->key.tuple.saddr));
	}
	if (is_later_fragment(packet) ||
	    (packet->fragment && in->work->datagram.begun))
		return in->work->datagram.carried;
	flow_track(&in->run, view, packet->tcp_flags);
	/* Every handshake is the firewall's to judge. */
	return !(packet->tcp_flags & TCP_SYN) &&
	       view_is_carried(&in->run, view);
}

/* Returns XNAT_CONTINUE if the packet is to go round the kernel. */
INLINE enum xnat_outcome arrival_decide(struct visit *in)
{
	struct work *work = in->work;
	enum xnat_outcome outcome;

	if (!arrival_is_expected(in) || !arrival_is_carried(in))
		return XNAT_UP_NOT_CARRIED;
	outcome = packet_needs_kernel(&work->packet);
	if (outcome == XNAT_CONTINUE)
		outcome = arrival_route(in);
	if (settle(work, outcome) == XNAT_CONTINUE &&
	    work->packet.largest > work->route.fib.mtu_result &&
	    !packet_may_be_split(in))
		return XNAT_UP_TOO_BIG;
	return work->outcome;
}

/* Translates to `work->to`; an error's quote as `half` would. */
INLINE bool arrival_translate(const struct visit *in)
{
	struct work *work = in->work;

	if (work->packet.kind == PACKET_FLOW) {
		view_count(&in->view, work->packet.segments,
			   work->packet.bytes);
		return packet_is_ipv6(&work->packet) || visit_rewrite(in);
	}
	if (in->view.flow->kind == XNAT_ROUTED)
		return true;
	work->quote_to = tuple_reversed(&in->view.half->to);
	/* An error keeps its sender, unless that is on the inside. */
	if (work->link.role == XNAT_WAN)
		work->to.saddr = work->packet.key.tuple.saddr;
	else
		error_map_sender(work);
	barrier();
	return error_rewrite(in->run.ctx, &work->packet, &work->quote_to,
			     &work->to);
}

/* `ct status dnat` cannot match what xnat lets in, so the firewall gets a mark. */
INLINE void mark_unasked(const struct visit *in)
{
	struct __sk_buff *skb = in->run.ctx;

	skb->mark |= features.mark;
}

/*
 * Whether the packet would be let in even with no flow. Conntrack may have
 * forgotten this one, and never could pair the two ways of PPTP's GRE.
 */
INLINE bool flow_needs_mark(const struct xnat_flow *flow)
{
	return flow->kind != XNAT_ROUTER &&
	       (flow->origin != XNAT_OUTBOUND ||
		features.filtering != XNAT_FILTER_ADDRESS_PORT ||
		flow->key[XNAT_INSIDE].protocol == IPPROTO_GRE);
}

/* Only the destination is translated on the way up; the source, at egress. */
INLINE bool arrival_prepare_up(const struct visit *in)
{
	const struct xnat_flow *flow = in->view.flow;
	struct work *work = in->work;
	const struct xnat_tuple *tuple = &work->packet.key.tuple;

	if (flow->kind == XNAT_HAIRPIN && work->packet.kind == PACKET_FLOW) {
		work->to.saddr = tuple->saddr;
		work->to.sport = tuple->sport;
		work->note.outside.origin = flow->origin;
		work->note.wan_addr = in->view.half->to.saddr;
		note_write(in);
	} else if (flow->kind == XNAT_ROUTED || work->link.role != XNAT_WAN) {
		return false;
	}
	if (flow_needs_mark(flow))
		mark_unasked(in);
	return true;
}

INLINE enum xnat_outcome arrival_of_flow(struct visit *in)
{
	struct work *work = in->work;
	const struct packet *packet = &work->packet;

	settle(work, arrival_decide(in));
	work->to = in->view.half->to;
	if (work->outcome != XNAT_CONTINUE &&
	    (tc_action(work->outcome) == TC_ACT_SHOT || !features.nat ||
	     !arrival_prepare_up(in)))
		return work->outcome;
	barrier();
	if (!arrival_translate(in))
		return XNAT_DROP_INTERNAL;

	barrier();
	if (work->outcome != XNAT_CONTINUE) {
		if (!(in->view.flow->flags & XNAT_FOREIGN))
			return work->outcome;
		/* No egress program will see it on a foreign interface. */
		return mss_clamp(in, &work->to, work->ifindex, work->ifindex)
			       ? XNAT_BY_KERNEL
			       : XNAT_DROP_INTERNAL;
	}
	if (packet->fragment)
		fragment_note_carried(work);
	if (!packet_ready(in->run.ctx, packet, &work->route))
		return XNAT_DROP_INTERNAL;
	barrier();
	if (packet->largest > work->route.fib.mtu_result && !packet_split(in))
		return XNAT_DROP_INTERNAL;
	packet_send(&in->run, &work->route, work->probe);
	return packet->kind == PACKET_ERROR ? XNAT_BY_TC_ERROR : XNAT_BY_TC;
}

/* The address that a hairpin's sender shows, if the packet is for a WAN's. */
INLINE __be32 hairpin_wan_addr(const struct visit *in, __be32 daddr)
{
	const struct xnat_addr *own = map_at(&xnat_addrs, daddr);
	const struct xnat_link *wan;

	if (own && own->role == XNAT_WAN)
		wan = link_find(own->ifindex);
	else if (features.lengths.rules || features.lengths.addresses)
		wan = link_find(in->run.config->first_wan);
	else
		return 0;
	/* With no address to show, only a pool's or a rule's can serve. */
	return wan && wan->addr ? wan->addr : NO_WAN_ADDR;
}

/* Whether a new flow goes to an inside host, which is then in `work->target`. */
INLINE bool arrival_is_admitted(const struct visit *in)
{
	struct work *work = in->work;
	const struct xnat_key *key = &work->packet.key;
	const bool hairpin = work->link.role == XNAT_LAN;
	__be32 wan_addr;

	if (work->packet.kind != PACKET_FLOW ||
	    !packet_opens_flow(&work->packet))
		return false;
	work->note.wan_addr =
		hairpin ? hairpin_wan_addr(in, key->tuple.daddr) : 0;
	barrier();
	wan_addr = work->link.role == XNAT_LAN ? work->note.wan_addr
					       : work->link.addr;
	if (work->link.role == XNAT_LAN && !wan_addr)
		return false;
	work->shared = is_shared_addr(key->tuple.daddr, wan_addr);
	barrier();
	return admit(&in->run, key, work->shared, work->link.role == XNAT_LAN,
		     &work->target);
}

INLINE enum xnat_outcome arrival_admit(const struct visit *in)
{
	struct work *work = in->work;

	work->to = work->packet.key.tuple;
	work->to.daddr = work->target.addr;
	work->to.dport = work->target.port;
	work->note.outside.origin = work->target.origin;
	note_write(in);
	mark_unasked(in);
	return packet_rewrite(in->run.ctx, &work->packet, &work->to)
		       ? XNAT_UP_ADMITTED
		       : XNAT_DROP_INTERNAL;
}

/* `work->key` is the packet's, or for an error that of an answer to its quote. */
INLINE enum xnat_outcome arrival_from_stranger(const struct visit *in)
{
	const struct work *work = in->work;
	const struct xnat_tuple *tuple = &work->key.tuple;

	if (is_inside(&in->run, work->ifindex, &work->link, tuple->daddr,
		      tuple->saddr))
		return is_exempt(tuple->daddr, tuple->saddr)
			       ? XNAT_UP_NO_FLOW
			       : XNAT_DROP_WAN_TO_LAN;
	if (features.deny_in && !router_welcomes(&in->run, &work->key))
		return XNAT_DROP_DENIED;
	if (tuple->daddr != work->link.addr &&
	    !map_at(&xnat_addrs, tuple->daddr) &&
	    !is_exempt(tuple->daddr, tuple->saddr))
		note_stray(in);
	return XNAT_UP_NO_FLOW;
}

INLINE enum xnat_outcome arrival_without_flow(const struct visit *in)
{
	if (!translates(in->work))
		return XNAT_UP_NO_FLOW;
	if (arrival_is_admitted(in))
		return arrival_admit(in);
	barrier();
	if (in->work->link.role == XNAT_WAN)
		return arrival_from_stranger(in);
	note_bypass(in);
	return XNAT_UP_NO_FLOW;
}

INLINE enum xnat_outcome arrival_handle(struct visit *in)
{
	struct work *work = in->work;

	if (work->packet.fragment &&
	    settle(work, fragment_sort(in, HOOK_INGRESS, true)) !=
		    XNAT_CONTINUE)
		return work->outcome;
	settle(work, arrival_find_flow(in) ? arrival_of_flow(in)
					   : arrival_without_flow(in));
	if (tc_action(work->outcome) == TC_ACT_UNSPEC &&
	    work->link.role == XNAT_LAN &&
	    may_leak(&in->run, &work->packet, work->ifindex))
		return XNAT_DROP_WAN_MISSING;
	return work->outcome;
}
