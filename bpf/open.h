/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Opening a flow, at egress. `work->key` becomes its inside key, and `work->to`
 * what packets with that key are rewritten to.
 */
#pragma once

#include "note.h"
#include "visit.h"

INLINE bool is_from_wan(const struct work *work)
{
	return work->from.role == XNAT_WAN;
}

INLINE bool opens_unasked(const struct work *work)
{
	return work->kind == XNAT_ROUTED
		       ? is_from_wan(work)
		       : work->kind == XNAT_NAT && work->noted;
}

INLINE bool counts_against_host(const struct work *work)
{
	return work->kind != XNAT_ROUTER && !opens_unasked(work) &&
	       !key_is_ipv6(&work->key);
}

/*
 * The last eighth of the table is for the inside. An IPv6 host has addresses
 * without end, and the kernel to fall back on, so it gets the first half only.
 */
INLINE bool room_is_reserved(const struct work *work,
			     const struct xnat_table *table)
{
	if (key_is_ipv6(&work->key))
		return table->used >= table->max_flows / 2;
	return opens_unasked(work) && room_is_short(table);
}

/* Reclaims a spent flow, if one is near, to make room for the new one. */
INLINE void open_make_room(const struct visit *out, struct xnat_table *table)
{
	struct work *work = out->work;
	struct sweep *sweep = &work->sweep;
	const struct xnat_host *host = host_find(work->key.tuple.saddr);
	const __u32 held = host ? host->ref.refcount : 0;
	const bool reserved = room_is_reserved(work, table);

	sweep->pressed = room_is_short(table) || reserved ||
			 held >= features.host_flows - features.host_flows / 8;
	sweep->refusing = table->used >= table->max_flows ||
			  held >= features.host_flows || reserved;
	barrier();
	if (sweep->hand == NO_SLOT)
		table_find_spent(&out->run, table, sweep);
	barrier();
	table_reap(&out->run, table, sweep);
	barrier();
}

INLINE void flow_fill(struct xnat_flow *flow, const struct visit *out)
{
	const struct work *work = out->work;

	*flow = (struct xnat_flow){
		.key = { work->key, key_reversed(&work->key) },
		.end = { { .role = XNAT_LAN }, { .role = XNAT_WAN } },
		.seen = out->run.now,
		.state = XNAT_BUSY,
		.kind = work->kind,
		.timer = work->key.echo ? XNAT_TIMER_ICMP
					: protocol_timer(work->key.protocol),
	};
	if (work->kind == XNAT_ROUTED || work->kind == XNAT_HAIRPIN) {
		flow->end[XNAT_INSIDE].role = work->from.role;
		flow->end[XNAT_OUTSIDE].role = work->link.role;
	}
	if (work->from_ifindex && !work->from.role)
		flow->flags = XNAT_FOREIGN;
	if (work->noted)
		flow->origin = work->note.outside.origin;
	barrier();
	if (!opens_unasked(work))
		return;

	flow->flags |= XNAT_INBOUND;
	if (flow->timer == XNAT_TIMER_UDP)
		flow->timer = XNAT_TIMER_INBOUND_UDP;
	if (work->kind == XNAT_ROUTED) {
		flow->origin = XNAT_ROUTED_IN;
	} else {
		flow->originator = XNAT_OUTSIDE;
		flow->end[XNAT_OUTSIDE].has_sent = 1;
	}
}

/* A host stays on one address of a pool, even as that changes (RFC 4787 REQ-2). */
INLINE __be32 pool_address(__be32 addr)
{
	struct xnat_host *host = host_find(addr);
	__be32 chosen;

	if (host && is_in_pool(host->outside_addr))
		return host->outside_addr;
	chosen = bpf_htonl(span_at(policy.lists.addresses,
				   XNAT_MAX_ADDRESS_RANGES,
				   bpf_ntohl(addr) % features.address_count));
	if (host)
		host->outside_addr = chosen;
	return chosen;
}

/* The address that the flow leaves from, unless a rule gives it another. */
INLINE __be32 open_address(const struct work *work)
{
	/* The router keeps the address that it chose. */
	if (work->kind == XNAT_ROUTER)
		return work->key.tuple.saddr;
	if (features.address_count)
		return pool_address(work->key.tuple.saddr);
	return work->kind == XNAT_HAIRPIN ? work->note.wan_addr
					  : work->link.addr;
}

/* Whether a rule fixes the source, which is then in `work->choice.sent`. */
INLINE bool open_by_rule(struct work *work, struct xnat_flow *flow)
{
	struct xnat_tuple *sent = &work->choice.sent.tuple;

	work->target.origin = XNAT_OUTBOUND;
	if (features.lengths.rules && work->kind != XNAT_ROUTER)
		rule_find_outbound(&policy, features.lengths.rules, &work->key,
				   rule_clock(), &work->target);
	barrier();
	if (work->target.origin == XNAT_OUTBOUND)
		return false;
	if (work->target.addr)
		sent->saddr = work->target.addr;
	sent->sport = work->target.port;
	if (work->kind == XNAT_NAT)
		flow->origin = work->target.origin;
	return true;
}

INLINE enum xnat_outcome open_choose_source(const struct visit *out,
					    struct xnat_table *table,
					    struct xnat_flow *flow)
{
	struct work *work = out->work;
	struct xnat_key *sent = &work->choice.sent;

	*sent = work->key;
	sent->tuple.saddr = open_address(work);
	barrier();
	/* With no port to tell them apart, one host has a remote address at a time. */
	if (open_by_rule(work, flow) || !has_ports(sent->protocol)) {
		settle(work, own_tuple_is_used(&out->run, sent)
				     ? XNAT_DROP_NO_PORT
				     : XNAT_CONTINUE);
	} else if (settle(work, port_choose(&out->run, table, &work->key,
					    &work->choice)) == XNAT_CONTINUE) {
		flow->flags |= XNAT_HOLDS_PORT;
	}
	work->to.saddr = sent->tuple.saddr;
	work->to.sport = sent->tuple.sport;
	return work->to.saddr == NO_WAN_ADDR ? XNAT_DROP_NO_ADDRESS
					     : work->outcome;
}

/* A host that was reached through its binding keeps that while the flow lasts. */
INLINE bool open_hold_target(struct xnat_table *table, struct xnat_flow *flow)
{
	if (flow->origin != XNAT_FILTERING)
		return true;
	return flow->kind == XNAT_HAIRPIN
		       ? flow_hold_port(table, flow, XNAT_OUTSIDE)
		       : flow_hold_port(table, flow, XNAT_INSIDE);
}

INLINE enum xnat_outcome open_acquire(const struct visit *out,
				      struct xnat_table *table,
				      struct xnat_flow *flow)
{
	struct work *work = out->work;

	if (counts_against_host(work) &&
	    !host_hold(table, flow, 0, features.host_flows))
		return XNAT_DROP_HOST_LIMIT;
	settle(work, XNAT_CONTINUE);
	if (features.nat && work->kind != XNAT_ROUTED &&
	    !(flow->flags & XNAT_INBOUND))
		settle(work, open_choose_source(out, table, flow));
	flow->key[XNAT_OUTSIDE].tuple = tuple_reversed(&work->to);
	if (work->outcome != XNAT_CONTINUE || !features.nat)
		return work->outcome;

	if (features.address_count ||
	    work->to.saddr !=
		    (work->inward ? work->from.addr : work->link.addr))
		flow->flags |= XNAT_FIXED_ADDR;
	barrier();
	if (!open_hold_target(table, flow))
		return XNAT_DROP_NO_PORT;
	barrier();
	if (features.filtering == XNAT_FILTER_ADDRESS)
		permit_hold(table, flow);
	return XNAT_CONTINUE;
}

/* Ingress counts what it translates, but had no flow to count this packet to. */
INLINE void open_count_admitted(const struct work *work,
				const struct xnat_flow *flow)
{
	struct xnat_half *half;

	if (!work->inward && work->kind != XNAT_HAIRPIN)
		return;
	half = bpf_map_lookup_elem(&xnat_halves, flow_key(flow, work->inward));
	if (half) {
		half->packets += work->packet.segments;
		half->bytes += work->packet.bytes;
	}
}

/* Succeeds too if another CPU has just opened the same flow, on the same port. */
INLINE enum xnat_outcome flow_open(const struct visit *out,
				   struct xnat_table *table)
{
	struct work *work = out->work;
	struct xnat_flow *flow;
	long error;

	open_make_room(out, table);
	if (room_is_reserved(work, table))
		return XNAT_DROP_TABLE_FULL;
	work->slot = slot_take(table, work->kind);
	flow = bpf_map_lookup_elem(&xnat_flows, &work->slot);
	if (!flow)
		return XNAT_DROP_TABLE_FULL;

	flow_fill(flow, out);
	barrier();
	if (settle(work, open_acquire(out, table, flow)) == XNAT_CONTINUE) {
		error = table_enter(flow, work->slot, &work->packet.addresses);
		if (!error) {
			open_count_admitted(work, flow);
			barrier();
			history_open(flow, work->slot);
			return XNAT_CONTINUE;
		}
		if (error != -EEXIST)
			settle(work, error == -EBUSY ? XNAT_DROP_NO_PORT
						     : XNAT_DROP_INTERNAL);
	}
	barrier();
	slot_free(table, flow, work->slot);
	return work->outcome;
}
