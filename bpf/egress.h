/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * TC egress: sees what the kernel has routed and its firewall has accepted.
 * It finds or opens each packet's flow, and translates the source.
 */
#pragma once

#include "fragment.h"
#include "guard.h"
#include "learn.h"
#include "mss.h"
#include "open.h"
#include "refuse.h"

INLINE enum xnat_outcome departure_as_is(const struct work *work)
{
	return work->from_ifindex ? XNAT_BY_KERNEL : XNAT_OUT_ROUTER;
}

/* Whether the flow that was found is the one that this packet needs. */
INLINE bool view_suits(const struct visit *out)
{
	const struct view *view = &out->view;
	const struct work *work = out->work;

	if (view->flow->kind != work->kind)
		return false;
	if (work->kind == XNAT_ROUTED || work->kind == XNAT_HAIRPIN)
		return true;
	return view->side == XNAT_INSIDE &&
	       (work->kind == XNAT_ROUTER || work->inward ||
		flow_fits_wan(view->flow, &work->link));
}

/* One remote endpoint cannot reach an inside one by two outside ports at once. */
INLINE bool view_conflicts(const struct visit *out)
{
	const struct work *work = out->work;

	return work->inward && work->noted &&
	       !tuple_equal(&out->view.half->to, &work->to);
}

/* A sender on the inside that poses as the remote end of a host's flow. */
INLINE bool is_forged_answer(const struct visit *out)
{
	return out->view.flow->kind == XNAT_NAT &&
	       out->view.side == XNAT_OUTSIDE;
}

/* Finds or opens the packet's flow, and sets `work->to`. */
INLINE enum xnat_outcome departure_need_flow(struct visit *out)
{
	struct xnat_table *table = table_find();
	const struct view *view = &out->view;
	struct work *work = out->work;

	if (!table)
		return XNAT_DROP_INTERNAL;
	work->sweep.hand = NO_SLOT;
	if (view_find(&out->view, &work->key)) {
		if (flow_is_spent(&out->run, out->run.config->lifetime,
				  view->flow)) {
			work->sweep.hand = view->half->flow;
		} else if (is_forged_answer(out) || !visit_owns_view(out)) {
			return XNAT_DROP_NO_FLOW;
		} else if (view->flow->state == XNAT_DEAD || !view_suits(out) ||
			   (view_conflicts(out) &&
			    view->flow->timer == XNAT_TIMER_CLOSED)) {
			flow_kill(&out->run, table, view->flow);
			return XNAT_DROP_FLOW_ENDED;
		} else if (view_conflicts(out)) {
			return XNAT_DROP_NO_PORT;
		} else {
			work->to = view->half->to;
			return XNAT_CONTINUE;
		}
	}
	/* Or the verifier would walk all that follows once for each view. */
	out->view = (struct view){};
	barrier();
	/* A flow to a foreign interface is first seen here in its answer. */
	if (!packet_opens_flow(&work->packet) &&
	    !(work->noted && !work->from.role))
		return XNAT_DROP_NO_FLOW;
	return flow_open(out, table);
}

/* An error would fail a connection whose second SYN may well find room. */
INLINE bool room_is_coming(const struct visit *out)
{
	const struct xnat_table *table = table_find();

	return table && out->work->packet.key.protocol == IPPROTO_TCP &&
	       !older_than(table->last_closed,
			   out->run.config->short_lifetime[XNAT_TIMER_CLOSED] +
				   out->run.config->nexthop_lifetime,
			   out->run.now);
}

INLINE enum xnat_outcome departure_refused(const struct visit *out)
{
	struct work *work = out->work;
	const enum xnat_outcome outcome = work->outcome;
	const bool no_room = outcome == XNAT_DROP_TABLE_FULL ||
			     outcome == XNAT_DROP_HOST_LIMIT;

	/* The kernel can carry what needs no translating. */
	if (work->kind == XNAT_ROUTED)
		return no_room ? XNAT_BY_KERNEL_FULL : XNAT_BY_KERNEL;
	if (features.nat &&
	    (no_room ? !room_is_coming(out) : outcome == XNAT_DROP_NO_PORT) &&
	    work->from.role == XNAT_LAN && work->kind == XNAT_NAT)
		work->refused = refuse(out);
	return work->outcome;
}

INLINE enum xnat_outcome departure_of_flow(struct visit *out)
{
	struct work *work = out->work;

	if (settle(work, departure_need_flow(out)) != XNAT_CONTINUE)
		return departure_refused(out);
	departure_learn(out);
	barrier();
	if (features.nat && work->kind != XNAT_ROUTED && !work->inward &&
	    !visit_rewrite(out))
		return XNAT_DROP_INTERNAL;
	return departure_as_is(work);
}

INLINE enum xnat_outcome needs_flow(struct work *work, enum xnat_kind kind)
{
	work->kind = kind;
	return XNAT_CONTINUE;
}

/* A flow that was let in takes the outside endpoint that its note gives. */
INLINE void take_noted_source(struct work *work)
{
	work->noted = true;
	work->to = work->key.tuple;
	work->to.saddr = work->note.outside.addr;
	work->to.sport = work->note.outside.port;
}

/*
 * Whether the source is one that the outside can answer: the router's, or
 * given by netfilter's own NAT.
 */
INLINE bool source_is_routers(const struct visit *out)
{
	const struct work *work = out->work;
	const struct xnat_tuple *tuple = &work->packet.key.tuple;
	const struct xnat_addr *own;

	if (!work->from_ifindex)
		return !is_inside(&out->run, work->ifindex, &work->link,
				  tuple->saddr, tuple->daddr);
	own = map_at(&xnat_addrs, tuple->saddr);
	return own && own->role != XNAT_LAN;
}

/* Sets `work->quote_to`, if the quote is of a packet that ingress translated. */
INLINE bool quote_was_translated(struct visit *out)
{
	struct work *work = out->work;
	const struct view *view = &out->view;
	const bool to_wan = work->link.role == XNAT_WAN;

	if (to_wan && view_find_live(&out->view, &out->run, &work->key) &&
	    view->side == XNAT_INSIDE && view->flow->kind != XNAT_ROUTED) {
		work->quote_to = tuple_reversed(&view->half->to);
		return true;
	}
	if (!note_read(out, &work->packet.quote) ||
	    note_is_of_hairpin(work) == (work->link.role == XNAT_WAN))
		return false;
	work->quote_to = note_restore(work, &work->packet.quote.tuple);
	return true;
}

/* An ICMP error on its way out quotes a packet as the inside saw it. */
INLINE enum xnat_outcome departure_of_error(struct visit *out)
{
	struct work *work = out->work;
	const struct packet *packet = &work->packet;
	const struct xnat_tuple *back = &work->key.tuple;

	work->key = key_reversed(&packet->quote);
	if (!quote_was_translated(out)) {
		if (work->link.role != XNAT_WAN ||
		    is_exempt(back->saddr, back->daddr) ||
		    (work->routers &&
		     !is_inside(&out->run, work->ifindex, &work->link,
				back->saddr, back->daddr)))
			return departure_as_is(work);
		return XNAT_DROP_NO_FLOW;
	}
	barrier();
	/* The kernel would redirect a hairpin's sender straight to the other host. */
	if (packet->icmp_type == ICMP_REDIRECT ||
	    packet->key.tuple.daddr != back->daddr)
		return XNAT_DROP_NO_FLOW;
	work->to = packet->key.tuple;
	if (work->link.role == XNAT_WAN) {
		work->to.saddr = work->quote_to.daddr;
		error_map_sender(work);
	}
	barrier();
	if (!error_rewrite(out->run.ctx, packet, &work->quote_to, &work->to))
		return XNAT_DROP_INTERNAL;
	return departure_as_is(work);
}

/* The router's packet needs a flow only if a host holds its very tuple. */
INLINE enum xnat_outcome leave_from_router(struct visit *out)
{
	struct work *work = out->work;
	const struct packet *packet = &work->packet;
	const struct xnat_key answer = key_reversed(&packet->key);
	struct xnat_table *table = table_find();

	if (packet->kind != PACKET_FLOW || !table)
		return departure_as_is(work);
	/* RFC 5382 REQ-4: a host's own SYN may be about to meet that one. */
	if (packet->refuses_syn && !work->from_ifindex)
		return XNAT_DROP_SYN_ANSWER;
	if (view_find_live(&out->view, &out->run, &packet->key)) {
		if (out->view.flow->kind == XNAT_ROUTER)
			return needs_flow(work, XNAT_ROUTER);
	} else if (view_find_live(&out->view, &out->run, &answer) &&
		   out->view.flow->kind == XNAT_NAT) {
		if (has_ports(packet->key.protocol))
			return needs_flow(work, XNAT_ROUTER);
		/* Its tunnel has no port to move to, so the host must give way. */
		flow_kill(&out->run, table, out->view.flow);
	}
	/* Anyone can draw these two from any port. */
	if (!(packet->tcp_flags & TCP_RST) &&
	    packet->key.echo != XNAT_ECHO_REPLY)
		own_note(&out->run, &packet->key);
	return departure_as_is(work);
}

/* Returns XNAT_CONTINUE, with `kind` set, for a packet that needs a flow. */
INLINE enum xnat_outcome leave_untranslated(struct work *work)
{
	/* What goes back where it came from is the kernel's, to redirect. */
	if (features.stateless || work->packet.kind != PACKET_FLOW ||
	    !work->from.role || !links_are_carriable(work) ||
	    work->from_ifindex == work->ifindex ||
	    !(work->packet.key.ipv6 ||
	      is_unicast(work->packet.key.tuple.daddr)))
		return departure_as_is(work);
	return needs_flow(work, XNAT_ROUTED);
}

INLINE bool has_nat_flow(struct visit *out)
{
	return view_find_live(&out->view, &out->run, &out->work->key) &&
	       out->view.flow->kind == XNAT_NAT &&
	       out->view.side == XNAT_INSIDE;
}

/* The same, for a WAN that translates. */
INLINE enum xnat_outcome leave_by_wan(struct visit *out)
{
	struct work *work = out->work;
	const struct packet *packet = &work->packet;
	const struct xnat_key answer = key_reversed(&packet->key);

	if (work->routers)
		return leave_from_router(out);
	if (!work->from.role && note_read(out, &answer) &&
	    !note_is_of_hairpin(work))
		take_noted_source(work);
	barrier();
	/* An exempt pair may still have met through a forward. */
	if (!work->noted &&
	    is_exempt(packet->key.tuple.saddr, packet->key.tuple.daddr) &&
	    !has_nat_flow(out))
		return leave_untranslated(work);

	if (packet->kind == PACKET_TRUNCATED)
		return XNAT_DROP_MALFORMED;
	if (packet->kind != PACKET_FLOW || !is_unicast(packet->key.tuple.daddr))
		return XNAT_DROP_PROTOCOL;
	if (!work->link.addr && !features.address_count)
		return XNAT_DROP_NO_ADDRESS;
	return needs_flow(work, XNAT_NAT);
}

/* From a WAN to a LAN. Ingress has translated it, unless it is exempt. */
INLINE enum xnat_outcome leave_inward(struct visit *out)
{
	struct work *work = out->work;
	const struct xnat_key *key = &work->packet.key;

	work->key = key_reversed(key);
	if (note_read(out, key) && !note_is_of_hairpin(work))
		take_noted_source(work);
	barrier();
	if (has_nat_flow(out) ||
	    (work->noted && packet_opens_flow(&work->packet))) {
		work->inward = true;
		return needs_flow(work, XNAT_NAT);
	}
	work->noted = false;
	work->key = *key;
	work->to = key->tuple;
	/* Otherwise it is netfilter that let it in. */
	return is_exempt(key->tuple.daddr, key->tuple.saddr)
		       ? leave_untranslated(work)
		       : XNAT_BY_KERNEL;
}

/* A host may also reach the other directly, from the same port. */
INLINE bool is_hairpin(struct visit *out)
{
	const struct __sk_buff *skb = out->run.ctx;
	const struct xnat_key *key = &out->work->packet.key;

	return note_read(out, key) && note_is_of_hairpin(out->work) &&
	       (skb->mark & features.mark ||
		!(out->work->note.bypassed ||
		  view_find_live(&out->view, &out->run, key)));
}

/* The same, for an interface that does not translate what leaves by it. */
INLINE enum xnat_outcome leave_by_lan(struct visit *out)
{
	struct work *work = out->work;

	if (!work->from_ifindex)
		return XNAT_OUT_ROUTER;
	if (!translates(work))
		return leave_untranslated(work);
	if (!work->from.role)
		return is_stranger(work->from_ifindex) &&
				       wan_is_missing(&out->run)
			       ? XNAT_DROP_WAN_MISSING
			       : XNAT_BY_KERNEL;
	if (is_from_wan(work) && is_noted_stray(out))
		return XNAT_DROP_WAN_TO_LAN;
	barrier();
	if (work->packet.kind != PACKET_FLOW)
		return XNAT_BY_KERNEL;
	if (is_from_wan(work))
		return leave_inward(out);
	if (!is_hairpin(out))
		return leave_untranslated(work);
	work->noted = true;
	work->key.tuple = note_restore(work, &work->packet.key.tuple);
	return needs_flow(work, XNAT_HAIRPIN);
}

/* Returns XNAT_CONTINUE, with `kind`, `key` and `to` set, or the outcome. */
INLINE enum xnat_outcome departure_classify(struct visit *out)
{
	struct work *work = out->work;
	const struct packet *packet = &work->packet;

	work->routers = translates(work) && work->link.role == XNAT_WAN
				? source_is_routers(out)
				: true;
	barrier();
	if (!work->routers && is_from_wan(work))
		return XNAT_DROP_WAN_TO_WAN;
	if (!features.stateless && packet->fragment &&
	    settle(work, fragment_sort(out, HOOK_EGRESS, !work->routers)) !=
		    XNAT_CONTINUE)
		return work->outcome;

	work->key = packet->key;
	work->to = packet->key.tuple;
	barrier();
	if (translates(work) && packet->kind == PACKET_ERROR &&
	    (work->link.role == XNAT_WAN || !work->from_ifindex))
		return departure_of_error(out);
	return translates(work) && work->link.role == XNAT_WAN
		       ? leave_by_wan(out)
		       : leave_by_lan(out);
}

INLINE enum xnat_outcome departure_handle(struct visit *out)
{
	struct work *work = out->work;

	if (settle(work, departure_classify(out)) == XNAT_CONTINUE &&
	    !features.stateless)
		settle(work, departure_of_flow(out));
	if (work->outcome == XNAT_BY_KERNEL ||
	    work->outcome == XNAT_BY_KERNEL_FULL) {
		if ((work->link.role == XNAT_WAN || is_from_wan(work)) &&
		    !mss_clamp(out, &work->packet.key.tuple, work->from_ifindex,
			       work->ifindex))
			return XNAT_DROP_INTERNAL;
	}
	return work->outcome;
}
