/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * TC egress: sees what the kernel has routed and its firewall has accepted.
 * It opens flows, translates their source, and learns which may be carried.
 */
#pragma once

#include "guard.h"
#include "port.h"
#include "rewrite.h"
#include "table.h"
#include "visit.h"

INLINE enum xnat_outcome departure_as_is(const struct visit *out)
{
	return out->work->from_ifindex ? XNAT_BY_KERNEL : XNAT_OUT_ROUTER;
}

INLINE bool is_from_wan(const struct visit *out)
{
	return out->work->from.role == XNAT_WAN;
}

/* Whether the short cut would have sent this packet to the same next hop. */
INLINE bool fib_agrees(const struct visit *out)
{
	__u8 dmac[ETH_ALEN];
	struct route route;
	__u8 differs = 0;

	if (!flow_route(&route, &out->run, out->view.flow, out->view.side,
			out->work->from_ifindex, out->work->packet.tos) ||
	    !route.resolved || route.fib.ifindex != out->work->ifindex ||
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

/*
 * The kernel has forwarded this packet. Had netfilter rewritten it, it would
 * have arrived under another key than it leaves by, and the flow that it
 * belongs to here would never have heard from that side at ingress.
 */
INLINE void departure_confirm(const struct visit *out)
{
	const struct view *view = &out->view;
	struct xnat_end *end = near_end(view);
	const bool agrees =
		out->work->from.role == end->role && out->work->from.ethernet &&
		out->work->link.ethernet && view->flow->kind != XNAT_ROUTER &&
		end->heard && fib_agrees(out);

	/* A carried flow is never handed back: conntrack has forgotten it. */
	if (agrees || !flow_is_carried(view->flow))
		end->ifindex = agrees ? out->work->from_ifindex : 0;
	view->flow->judged = out->run.now;
}

INLINE void flow_fill(struct xnat_flow *flow, const struct visit *out)
{
	const struct xnat_key *key = &out->work->packet.key;

	*flow = (struct xnat_flow){
		.key = { *key, key_reversed(key) },
		.end = { { .role = XNAT_LAN },
			 { .role = out->work->link.role } },
		.seen = out->run.now,
		.life = XNAT_BUSY,
		.kind = out->work->kind,
		.timer = protocol_timer(key->protocol),
		.foreign = out->work->from_ifindex && !out->work->from.role,
	};
	flow->key[XNAT_OUTSIDE].tuple = tuple_reversed(&out->work->to);
	if (out->work->kind == XNAT_ROUTED && out->work->from.role)
		flow->end[XNAT_INSIDE].role = out->work->from.role;
}

/* Sets `out->work->to`, and enters a flow for it unless another CPU just has. */
INLINE enum xnat_outcome departure_open(struct visit *out,
					struct xnat_table *table)
{
	const __u32 index = slot_take(table, out->work->kind);
	struct xnat_flow *flow = map_at(&xnat_flows, index);
	long error;

	if (!flow)
		return XNAT_DROP_TABLE_FULL;
	if (out->work->kind != XNAT_ROUTED) {
		/* The router keeps the address that it chose. */
		if (out->work->kind == XNAT_NAT)
			out->work->to.saddr = out->work->link.addr;
		if (!port_choose(&out->run, table, &out->work->packet.key,
				 out->work->to.saddr, &out->work->to.sport)) {
			slot_free(table, index);
			return XNAT_DROP_NO_PORT;
		}
	}
	flow_fill(flow, out);
	error = table_enter(table, flow, index);
	return error && error != -EEXIST ? XNAT_DROP_INTERNAL : XNAT_CONTINUE;
}

/* Whether the flow that was found is the one that this packet needs. */
INLINE bool view_suits(const struct visit *out)
{
	const struct view *view = &out->view;

	if (view->flow->kind != out->work->kind)
		return false;
	if (out->work->kind == XNAT_ROUTED)
		return true;
	return view->side == XNAT_INSIDE &&
	       (out->work->kind == XNAT_ROUTER ||
		flow_outside_addr(view->flow) == out->work->link.addr);
}

/* Finds or opens the packet's flow, and sets `out->work->to`. */
INLINE enum xnat_outcome departure_need_flow(struct visit *out)
{
	struct xnat_table *table = map_at(&xnat_table, 0);
	const struct view *view = &out->view;
	struct work *work = out->work;

	if (!table)
		return XNAT_DROP_INTERNAL;
	work->sweep.hand = NO_SLOT;
	if (view_find(&out->view, &work->packet.key)) {
		if (flow_is_spent(&out->run, out->run.config->lifetime,
				  view->flow)) {
			work->sweep.hand = view->half->flow;
		} else if (view->flow->life != XNAT_DEAD && view_suits(out)) {
			work->to = view->half->to;
			return XNAT_CONTINUE;
		} else {
			flow_kill(&out->run, table, view->flow);
			return XNAT_DROP_FLOW_ENDED;
		}
	}
	if (!packet_opens_flow(&work->packet))
		return XNAT_DROP_NO_FLOW;

	barrier();
	if (work->sweep.hand == NO_SLOT)
		table_find_spent(&out->run, table, &work->sweep);
	barrier();
	table_reap(&out->run, table, work->sweep.hand);
	barrier();
	return departure_open(out, table);
}

INLINE enum xnat_outcome departure_of_flow(struct visit *out)
{
	const struct packet *packet = &out->work->packet;
	enum xnat_outcome outcome;

	out->work->to = packet->key.tuple;
	outcome = settle(out->work, departure_need_flow(out));
	if (outcome != XNAT_CONTINUE) {
		if (out->work->kind != XNAT_ROUTED)
			return outcome;
		return outcome == XNAT_DROP_TABLE_FULL ? XNAT_BY_KERNEL_FULL
						       : XNAT_BY_KERNEL;
	}

	if (view_find(&out->view, &packet->key) &&
	    out->view.flow->life == XNAT_LIVE) {
		/* An answer counts only if ingress heard it: see confirm. */
		if (out->view.side == XNAT_INSIDE)
			flow_track(&out->run, &out->view, packet->tcp_flags);
		view_count(&out->view, packet->segments, packet->bytes);
		departure_confirm(out);
	}
	if (out->work->kind != XNAT_ROUTED &&
	    !packet_rewrite(out->run.ctx, packet, &out->work->to))
		return XNAT_DROP_INTERNAL;
	return departure_as_is(out);
}

/*
 * Whether the source is one that the outside can answer: the router's, or
 * given by netfilter's own NAT.
 */
INLINE bool source_is_routers(const struct visit *out)
{
	const struct xnat_tuple *tuple = &out->work->packet.key.tuple;
	const struct xnat_addr *own;

	if (!out->work->from_ifindex)
		return !is_inside(&out->run, out->work->ifindex,
				  &out->work->link, tuple->saddr, tuple->daddr);
	own = map_at(&xnat_addrs, tuple->saddr);
	return own && own->role != XNAT_LAN;
}

/* An ICMP error on its way out quotes a packet as the inside saw it. */
INLINE enum xnat_outcome departure_of_error(struct visit *out, bool routers)
{
	const struct packet *packet = &out->work->packet;
	const struct xnat_key key = key_reversed(&packet->quote);
	const struct view *view = &out->view;

	if (!view_find_live(&out->view, &out->run, &key) ||
	    view->side != XNAT_INSIDE || view->flow->kind == XNAT_ROUTED) {
		if (!routers ||
		    is_inside(&out->run, out->work->ifindex, &out->work->link,
			      key.tuple.saddr, key.tuple.daddr))
			return XNAT_DROP_NO_FLOW;
		return departure_as_is(out);
	}
	if (packet->icmp_type == ICMP_REDIRECT ||
	    packet->key.tuple.daddr != key.tuple.daddr)
		return XNAT_DROP_NO_FLOW;
	if (!error_rewrite(out->run.ctx, packet, view->half, &view->half->to))
		return XNAT_DROP_INTERNAL;
	return departure_as_is(out);
}

/* The router's packet needs a flow only if a host holds its very tuple. */
INLINE bool router_must_move(struct visit *out)
{
	const struct packet *packet = &out->work->packet;
	const struct xnat_key reply = key_reversed(&packet->key);

	if (packet->kind != PACKET_FLOW)
		return false;
	if (view_find_live(&out->view, &out->run, &packet->key))
		return out->view.flow->kind == XNAT_ROUTER;
	if (view_find_live(&out->view, &out->run, &reply))
		return out->view.flow->kind == XNAT_NAT;
	/* Anyone can draw these two from any port. */
	if (!(packet->tcp_flags & TCP_RST) &&
	    packet->key.echo != XNAT_ECHO_REPLY)
		own_port_note(&out->run, &packet->key);
	return false;
}

/* Returns XNAT_CONTINUE, with `kind` set, for a packet that needs a flow. */
INLINE enum xnat_outcome leave_by_nat(struct visit *out)
{
	const struct packet *packet = &out->work->packet;
	const bool routers = source_is_routers(out);

	if (!routers && is_from_wan(out))
		return XNAT_DROP_WAN_TO_WAN;
	if (packet->kind == PACKET_ERROR)
		return departure_of_error(out, routers);
	if (routers) {
		out->work->kind = XNAT_ROUTER;
		return router_must_move(out) ? XNAT_CONTINUE
					     : departure_as_is(out);
	}

	if (packet->kind == PACKET_FRAGMENT)
		return XNAT_DROP_FRAGMENT;
	if (packet->kind == PACKET_TRUNCATED)
		return XNAT_DROP_MALFORMED;
	if (packet->kind != PACKET_FLOW || !is_unicast(packet->key.tuple.daddr))
		return XNAT_DROP_PROTOCOL;
	out->work->kind = XNAT_NAT;
	return out->work->link.addr ? XNAT_CONTINUE : XNAT_DROP_NO_ADDRESS;
}

/* An answer from the WAN, which ingress has translated already. */
INLINE void departure_of_answer(struct visit *out)
{
	const struct xnat_key key = key_reversed(&out->work->packet.key);

	if (view_find_live(&out->view, &out->run, &key) &&
	    out->view.flow->kind == XNAT_NAT && out->view.side == XNAT_INSIDE) {
		out->view.side = XNAT_OUTSIDE;
		departure_confirm(out);
	}
}

/* The same as leave_by_nat, for an interface that translates nothing. */
INLINE enum xnat_outcome leave_by_route(struct visit *out)
{
	if (!out->work->from_ifindex)
		return XNAT_OUT_ROUTER;
	if (!out->work->from.role)
		return features.nat && is_stranger(out->work->from_ifindex) &&
				       wan_is_missing(&out->run)
			       ? XNAT_DROP_WAN_MISSING
			       : XNAT_BY_KERNEL;
	if (features.stateless || out->work->packet.kind != PACKET_FLOW)
		return XNAT_BY_KERNEL;
	if (features.nat && is_from_wan(out)) {
		departure_of_answer(out);
		return XNAT_BY_KERNEL;
	}
	/* What goes back where it came from is the kernel's, to redirect. */
	if (out->work->from_ifindex == out->work->ifindex ||
	    !(out->work->from.ethernet & out->work->link.ethernet) ||
	    !is_unicast(out->work->packet.key.tuple.daddr))
		return XNAT_BY_KERNEL;
	out->work->kind = XNAT_ROUTED;
	return XNAT_CONTINUE;
}

INLINE enum xnat_outcome departure_handle(struct visit *out)
{
	const enum xnat_outcome outcome =
		features.nat && out->work->link.role == XNAT_WAN
			? leave_by_nat(out)
			: leave_by_route(out);

	return settle(out->work, outcome) == XNAT_CONTINUE
		       ? departure_of_flow(out)
		       : out->work->outcome;
}
