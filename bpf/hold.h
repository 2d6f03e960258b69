/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a flow holds besides its slot: its host's share of the table, its
 * outside port, and the remote host's permit to send to that port.
 */
#pragma once

#include "maps.h"
#include "wire.h"

#define NO_LIMIT 0xffffffffU

enum held {
	HELD_NOT,
	HELD_SHARED,
	HELD_NEW
};

/* `fresh` heads the whole value that an absent entry gets. */
INLINE enum held hold_take(struct xnat_table *table, void *map, const void *key,
			   const struct xnat_ref *fresh, __u32 limit)
{
	struct xnat_ref *hold = bpf_map_lookup_elem(map, key);
	enum held held = HELD_NOT;

	if (!hold) {
		if (!bpf_map_update_elem(map, key, fresh, BPF_NOEXIST))
			return HELD_NEW;
		hold = bpf_map_lookup_elem(map, key);
		if (!hold)
			return HELD_NOT;
	}
	/* With no flows it is being deleted, and its memory may be reused. */
	bpf_spin_lock(&table->lock);
	if (hold->refcount - 1 < limit - 1 &&
	    !((hold->inside_addr ^ fresh->inside_addr) |
	      (hold->inside_port ^ fresh->inside_port) |
	      (hold->outside_port ^ fresh->outside_port))) {
		hold->refcount++;
		held = HELD_SHARED;
	}
	bpf_spin_unlock(&table->lock);
	return held;
}

/* Returns whether that was the last, so that the caller must delete the entry. */
INLINE bool hold_drop(struct xnat_table *table, void *map, const void *key)
{
	struct xnat_ref *hold = bpf_map_lookup_elem(map, key);
	__u32 flows;

	if (!hold)
		return false;
	bpf_spin_lock(&table->lock);
	flows = --hold->refcount;
	bpf_spin_unlock(&table->lock);
	return !flows;
}

INLINE struct xnat_host *host_find(__be32 addr)
{
	return map_at(&xnat_hosts, addr);
}

INLINE bool host_hold(struct xnat_table *table, struct xnat_flow *flow,
		      __be32 outside_addr, __u32 limit)
{
	const __be32 addr = flow->key[XNAT_INSIDE].tuple.saddr;
	const struct xnat_host fresh = {
		.ref = { .refcount = 1, .inside_addr = addr },
		.outside_addr = outside_addr,
	};

	if (!hold_take(table, &xnat_hosts, &addr, &fresh.ref, limit))
		return false;
	flow->flags |= XNAT_HOLDS_HOST;
	return true;
}

INLINE __u32 *host_ports(const struct xnat_key *key)
{
	struct xnat_host *host = host_find(key->tuple.saddr);

	return host ? &host->ports[protocol_timer(key->protocol)] : NULL;
}

/* A binding can outlast its host's entry, so the count stops at 0. */
INLINE void host_count_port(struct xnat_table *table,
			    const struct xnat_key *key, __s32 change)
{
	__u32 *ports = host_ports(key);

	if (!ports)
		return;
	bpf_spin_lock(&table->lock);
	if (change > 0 || *ports)
		*ports += change;
	bpf_spin_unlock(&table->lock);
}

/* `key` is that of the packets which an inside endpoint sends, here and below. */
INLINE struct xnat_pair moved_name(const struct xnat_key *key,
				   __be32 outside_addr)
{
	return (struct xnat_pair){
		{ key->tuple.saddr, key->tuple.sport, key->protocol, 0 },
		outside_addr,
	};
}

/* Takes a port that is free, or already bound to the same endpoint. */
INLINE bool binding_hold(struct xnat_table *table, const struct xnat_key *key,
			 __be32 addr, __be16 port)
{
	const struct xnat_port name = { addr, port, key->protocol, 0 };
	const struct xnat_ref fresh = { 1, key->tuple.saddr, key->tuple.sport,
					port, 0 };
	const enum held held =
		hold_take(table, &xnat_bindings, &name, &fresh, NO_LIMIT);

	if (held == HELD_NEW)
		host_count_port(table, key, 1);
	return held;
}

INLINE void binding_release(struct xnat_table *table,
			    const struct xnat_key *key, __be32 addr,
			    __be16 port)
{
	const struct xnat_port name = { addr, port, key->protocol, 0 };
	const struct xnat_pair endpoint = moved_name(key, addr);
	const __be16 *moved;

	if (!hold_drop(table, &xnat_bindings, &name))
		return;
	/* The endpoint may have moved on again. */
	moved = bpf_map_lookup_elem(&xnat_moved, &endpoint);
	if (moved && *moved == port)
		bpf_map_delete_elem(&xnat_moved, &endpoint);
	bpf_map_delete_elem(&xnat_bindings, &name);
	host_count_port(table, key, -1);
}

/* Makes a held port the one that the endpoint's next flows get. */
INLINE long binding_move(const struct xnat_key *key, __be32 addr, __be16 port,
			 __u64 flags)
{
	const struct xnat_pair endpoint = moved_name(key, addr);

	return bpf_map_update_elem(&xnat_moved, &endpoint, &port, flags);
}

/* `key` is that of the packets which come from outside. */
INLINE struct xnat_pair permit_name(const struct xnat_key *key)
{
	return (struct xnat_pair){
		{ key->tuple.daddr, key->tuple.dport, key->protocol, 0 },
		key->tuple.saddr,
	};
}

INLINE void permit_hold(struct xnat_table *table, struct xnat_flow *flow)
{
	const struct xnat_pair name = permit_name(&flow->key[XNAT_OUTSIDE]);
	const struct xnat_ref fresh = { 1, name.addr, 0, name.port.port, 0 };

	if (table->has_permits && flow->kind == XNAT_NAT &&
	    flow->flags & XNAT_HOLDS_PORT &&
	    hold_take(table, &xnat_permits, &name, &fresh, NO_LIMIT))
		flow->flags |= XNAT_HOLDS_PERMIT;
}

INLINE bool hold_has_expired(const struct xnat_ref *hold, __u32 now)
{
	return hold->expires && (__s32)(now - hold->expires) > 0;
}

INLINE void hold_extend(void *map, const void *key, __u32 until)
{
	struct xnat_ref *hold = bpf_map_lookup_elem(map, key);

	if (hold && (!hold->expires || hold_has_expired(hold, until)))
		hold->expires = until;
}

/* A hold lasts until its flows are reclaimed, but must admit no one that long. */
INLINE void flow_date_holds(const struct run *run, const struct xnat_flow *flow,
			    __u32 seen, bool permits)
{
	const struct xnat_pair permit = permit_name(&flow->key[XNAT_OUTSIDE]);
	const __u32 until =
		seen + run->config->lifetime[flow->timer % XNAT_TIMERS];

	if (flow->flags & XNAT_HOLDS_PORT << XNAT_OUTSIDE) {
		const struct xnat_pair target =
			permit_name(&flow->key[XNAT_INSIDE]);

		hold_extend(&xnat_bindings, &target.port, until);
	}
	if (!(flow->flags & XNAT_HOLDS_PORT))
		return;
	hold_extend(&xnat_bindings, &permit.port, until);
	if (permits)
		hold_extend(&xnat_permits, &permit, until);
}

INLINE void flow_extend_holds(const struct run *run,
			      const struct xnat_flow *flow)
{
	if (features.filtering != XNAT_FILTER_ADDRESS_PORT)
		flow_date_holds(run, flow, run->now,
				features.filtering == XNAT_FILTER_ADDRESS);
}

/* Holds the port that the flow's keys already name for `side`. */
INLINE bool flow_hold_port(struct xnat_table *table, struct xnat_flow *flow,
			   const int side)
{
	const struct xnat_tuple *back = &flow->key[side ^ 1].tuple;

	if (!binding_hold(table, &flow->key[side], back->daddr, back->dport))
		return false;
	flow->flags |= XNAT_HOLDS_PORT << side;
	return true;
}

INLINE void flow_release(struct xnat_table *table, const struct xnat_flow *flow)
{
	const struct xnat_pair permit = permit_name(&flow->key[XNAT_OUTSIDE]);
	const __be32 *host = &flow->key[XNAT_INSIDE].tuple.saddr;

	if (flow->flags & XNAT_HOLDS_PERMIT &&
	    hold_drop(table, &xnat_permits, &permit))
		bpf_map_delete_elem(&xnat_permits, &permit);
#pragma unroll
	for (int side = 0; side < XNAT_SIDES; side++) {
		const struct xnat_tuple *back = &flow->key[side ^ 1].tuple;

		if (flow->flags & XNAT_HOLDS_PORT << side)
			binding_release(table, &flow->key[side], back->daddr,
					back->dport);
	}
	if (flow->flags & XNAT_HOLDS_HOST &&
	    hold_drop(table, &xnat_hosts, host))
		bpf_map_delete_elem(&xnat_hosts, host);
}
