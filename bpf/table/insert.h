/* SPDX-License-Identifier: GPL-2.0-only */
/* Entering a flow in the table, with its port, all at once or not at all. */
#pragma once

#include "proto/checksum.h"
#include "table/events.h"
#include "table/permit.h"
#include "table/state.h"

enum insert_result {
	INSERTED,
	INSERT_DUPLICATE, /* the half `found` has the flow's inside key */
	INSERT_CLASH, /* the half `found` has its outside key */
	INSERT_RACED, /* another CPU changed something meanwhile */
	INSERT_REFUSED, /* `outcome` says why */
};

/* Kept in a map: see verifier_merge(). */
struct insertion {
	/* The caller sets the first four. The flow's flags say what it is to hold. */
	struct xnat_flow flow;
	__u32 slot;
	bool has_made_room; /* by reclaiming a flow, so another CPU cannot have it */
	bool is_copy; /* of a flow in another table, which has had its event */
	bool shares_port; /* even with a host that is using it */
	enum insert_result result;
	enum xnat_outcome outcome;
	__u32 found;
	__u32 number;
	struct former_holder former;
};

/* The halves of a slot, and the chains that they are in or are to join. */
struct half_pair {
	struct xnat_half *half[XNAT_SIDES];
	struct chain chain[XNAT_SIDES];
};

/* A hairpin to the sender's own port is its own reply, and needs only one half. */
INLINE bool flow_is_own_reply(const struct xnat_flow *flow)
{
	return flow->kind == XNAT_HAIRPIN &&
	       words_equal(words_of(&flow->key[XNAT_INSIDE]),
			   words_of(&flow->key[XNAT_OUTSIDE]));
}

INLINE bool pair_begin(struct half_pair *pair, const struct xnat_flow *flow,
		       __u32 slot)
{
#pragma unroll
	for (int side = 0; side < XNAT_SIDES; side++) {
		struct xnat_bucket *bucket =
			bucket_of(words_of(&flow->key[side]));

		pair->half[side] = half_at(slot, side);
		if (!bucket || !pair->half[side])
			return false;
		pair->chain[side] = chain_begin(bucket);
	}
	return true;
}

INLINE bool pair_is_unchanged(const struct half_pair *pair)
{
	return chain_is_unchanged(&pair->chain[XNAT_INSIDE]) &&
	       chain_is_unchanged(&pair->chain[XNAT_OUTSIDE]);
}

INLINE void half_fill(struct xnat_half *half, const struct xnat_flow *flow,
		      __u32 slot, const int side)
{
	words_copy(&half->key, &flow->key[side], sizeof(half->key));
	half->flow = slot;
	half->side = side;
	half->nexthop.ingress = 0;
	half->nexthop.address_sum =
		sum_fold(address_sum(&flow->key[side].tuple));
	half->to = tuple_reversed(&flow->key[side ^ 1].tuple);
	half->packets = half->bytes = 0;
}

/* One direction's rewrite undoes the other's, so their deltas are opposites. */
INLINE void pair_set_deltas(struct xnat_half *inside, struct xnat_half *outside)
{
	const __u16 addresses =
		checksum_add(inside->nexthop.address_sum,
			     (__u16)~outside->nexthop.address_sum);
	const __u16 ports =
		WORD(&inside->key.tuple.sport) == WORD(&inside->to.sport)
			? 0
			: port_delta(&inside->key.tuple, &inside->to);

	inside->ip_delta = checksum_add(addresses, TTL_DELTA);
	outside->ip_delta = checksum_add(delta_negated(addresses), TTL_DELTA);
	inside->l4_delta = inside->key.protocol == IPPROTO_ICMP
				   ? ports
				   : checksum_add(ports, addresses);
	outside->l4_delta = delta_negated(inside->l4_delta);
}

/* Writes the flow and its halves to their slot. `addresses` is read only for IPv6. */
INLINE void slot_fill(const struct insertion *new,
		      const struct xnat_addresses6 *addresses)
{
	struct xnat_flow *flow = map_at(&xnat_flows, new->slot);
	struct xnat_half *inside = half_at(new->slot, XNAT_INSIDE);
	struct xnat_half *outside = half_at(new->slot, XNAT_OUTSIDE);
	struct xnat_addresses6 *stored;

	if (!flow || !inside || !outside)
		return;
	words_copy(flow, &new->flow, offsetof(struct xnat_flow, state));
	flow->kind = new->flow.kind;
	flow->timer = new->flow.timer;
	flow->originator = new->flow.originator;
	WORD(&flow->reset) = WORD(&new->flow.reset);
	half_fill(inside, &new->flow, new->slot, XNAT_INSIDE);
	half_fill(outside, &new->flow, new->slot, XNAT_OUTSIDE);
	pair_set_deltas(inside, outside);
	if (!addresses || !key_is_ipv6(&new->flow.key[XNAT_INSIDE]))
		return;
	stored = map_at(&xnat_flows6, new->slot);
	if (stored)
		*stored = *addresses;
	inside->nexthop.address_sum = addresses6_sum(addresses);
	outside->nexthop.address_sum = inside->nexthop.address_sum;
}

INLINE enum insert_result insert_find_rivals(struct insertion *new,
					     const struct half_pair *pair)
{
#pragma unroll
	for (int side = 0; side < XNAT_SIDES; side++) {
		const struct xnat_half *rival =
			half_find_in(pair->chain[side].bucket,
				     words_of(&new->flow.key[side]));

		if (rival) {
			new->found = half_index(rival->flow, rival->side);
			return side == XNAT_INSIDE ? INSERT_DUPLICATE
						   : INSERT_CLASH;
		}
	}
	return INSERTED;
}

/* Under the lock. */
INLINE enum xnat_outcome insert_check_room(const struct run *run,
					   const struct insertion *new,
					   const struct half_pair *pair,
					   const struct binding_change *port,
					   const struct xnat_host *host,
					   const bool limited)
{
	const struct xnat_flow *flow = &new->flow;

	if ((table.used >= table_capacity(flow) && !new->has_made_room) ||
	    !chain_has_room(&pair->chain[XNAT_INSIDE]) ||
	    !chain_has_room(&pair->chain[XNAT_OUTSIDE]))
		return XNAT_DROP_TABLE_FULL;
	/* A finished flow may have lost its port to another, and still have its tuple. */
	if (port->binding &&
	    !binding_may_get(run, port, &flow->key[XNAT_INSIDE],
			     !limited && (new->shares_port ||
					  flow_gives_way(run, flow))))
		return XNAT_DROP_NO_PORT;
	return limited ? limits_check(flow, host) : XNAT_CONTINUE;
}

/* Under the lock. */
INLINE void insert_commit(const struct run *run, struct insertion *new,
			  struct xnat_flow *flow, const struct half_pair *pair,
			  struct binding_change *port, struct xnat_host *host)
{
	if (port->binding) {
		binding_get(run, port, &flow->key[XNAT_INSIDE], host,
			    &new->former);
		port->binding->opened = flow->seen;
	}
	if (host) {
		host->refcount++;
		host->has_moved |= flow->key[XNAT_INSIDE].tuple.sport ^
				   flow->key[XNAT_OUTSIDE].tuple.dport;
	}
	table.used++;
	state_change(flow, new->flow.state, host, port->binding);
#pragma unroll
	for (int side = 0; side < XNAT_SIDES; side++) {
		pair->half[side]->binding = port->index;
		if (side == XNAT_INSIDE || !flow_is_own_reply(flow))
			chain_insert(pair->chain[side].bucket,
				     half_index(new->slot, side),
				     &pair->half[side]->next);
	}
	if (!new->is_copy)
		new->number = event_number(true);
}

INLINE enum insert_result insert_refuse(struct insertion *new,
					enum xnat_outcome outcome)
{
	new->outcome = outcome;
	return INSERT_REFUSED;
}

INLINE enum insert_result insert_try(const struct run *run,
				     struct insertion *new, const bool limited)
{
	const struct xnat_port outside = flow_port_of(&new->flow, XNAT_INSIDE);
	struct xnat_flow *flow = map_at(&xnat_flows, new->slot);
	struct binding_change port = {};
	enum insert_result result;
	struct xnat_host *host = NULL;
	struct half_pair pair;
	struct bpf_spin_lock *lock;

	if (!flow || !pair_begin(&pair, &new->flow, new->slot))
		return insert_refuse(new, XNAT_DROP_INTERNAL);
	result = insert_find_rivals(new, &pair);
	if (result != INSERTED)
		return result;
	if (flow->flags & XNAT_HOLDS_HOST) {
		host = host_get(flow_host_addr(flow));
		/* Or made-up hosts that fill the map would lock the others out. */
		if (!host)
			flow->flags &= ~XNAT_HOLDS_HOST;
	}
	if (flow->flags & XNAT_HOLDS_PORT &&
	    !binding_prepare_get(&port, &outside, &flow->key[XNAT_INSIDE]))
		return insert_refuse(new, XNAT_DROP_NO_PORT);

	lock = table_lock();
	if (!pair_is_unchanged(&pair) || !flow_has_host(flow, host) ||
	    (port.binding && !chain_is_unchanged(&port.chain))) {
		result = INSERT_RACED;
	} else {
		new->outcome = insert_check_room(run, new, &pair, &port, host,
						 limited);
		if (new->outcome == XNAT_CONTINUE)
			insert_commit(run, new, flow, &pair, &port, host);
		else
			result = INSERT_REFUSED;
	}
	table_unlock(lock);
	binding_free_if_fresh(&port);
	return result;
}

/*
 * Makes a filled slot live, and leaves the result in `new`. Only a flow that is
 * `limited` is held to the limits on active flows.
 */
INLINE void flow_insert(const struct run *run, struct insertion *new,
			const bool limited)
{
	new->former.endpoint.port.addr = 0;
	new->outcome = XNAT_DROP_INTERNAL;
	verifier_merge();
	new->result = insert_try(run, new, limited);
	verifier_merge();
}

/* What follows a successful insertion, and needs no lock. */
INLINE void insert_finish(const struct insertion *new)
{
	struct xnat_event *event;

	binding_forget(&new->former);
	verifier_merge();
	event = new->is_copy ? NULL
			     : event_begin(new->number, &new->flow, new->slot);
	if (event)
		event_finish(event, XNAT_OPENED);
	verifier_merge();
}

/* Gives back what was taken for a flow that was not inserted. */
INLINE void insert_abandon(const struct run *run, const struct insertion *new)
{
	permit_put(&new->flow);
	verifier_merge();
	if (new->flow.flags & XNAT_HOLDS_HOST)
		host_delete_if_unused(flow_host_addr(&new->flow));
	verifier_merge();
	if (new->slot)
		slot_free(run, new->slot);
}

/*
 * A hairpin that reached a host through its binding keeps that too, for as long as
 * it lasts. For a flow that is in the table.
 */
INLINE bool hairpin_get_port(const struct run *run, struct insertion *new)
{
	const struct xnat_key *key = &new->flow.key[XNAT_OUTSIDE];
	const struct xnat_port outside = flow_port_of(&new->flow, XNAT_OUTSIDE);
	struct xnat_flow *flow = map_at(&xnat_flows, new->slot);
	struct binding_change port = {};
	bool taken;
	struct bpf_spin_lock *lock;

	if (!flow || !binding_prepare_get(&port, &outside, key))
		return false;
	new->former.endpoint.port.addr = 0;
	lock = table_lock();
	taken = flow->state > XNAT_DEAD && chain_is_unchanged(&port.chain) &&
		binding_may_get(run, &port, key, new->shares_port);
	if (taken) {
		binding_get(run, &port, key, NULL, &new->former);
		port.binding->established++;
		flow->flags |= XNAT_HOLDS_PORT << XNAT_OUTSIDE;
	}
	table_unlock(lock);
	binding_free_if_fresh(&port);
	verifier_merge();
	binding_forget(&new->former);
	return taken;
}
