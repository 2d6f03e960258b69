/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What flows share and count references to: a host's entry, the binding of an
 * outside port, and a remote host's permit to send to that port.
 */
#pragma once

#include "table/maps.h"

#define NO_LIMIT 0xffffffffU

enum ref_result {
	REF_FAILED,
	REF_SHARED,
	REF_CREATED
};

/* An absent entry is created from the whole value that begins with `fresh`. */
INLINE enum ref_result refcount_get(struct xnat_table *table, void *map,
				    const void *key,
				    const struct xnat_ref *fresh, __u32 limit)
{
	struct xnat_ref *ref = bpf_map_lookup_elem(map, key);
	enum ref_result result = REF_FAILED;

	if (!ref) {
		if (!bpf_map_update_elem(map, key, fresh, BPF_NOEXIST))
			return REF_CREATED;
		ref = bpf_map_lookup_elem(map, key);
		if (!ref)
			return REF_FAILED;
	}
	/* With a refcount of 0 it is being deleted, and its memory may be reused. */
	bpf_spin_lock(&table->lock);
	if (ref->refcount - 1 < limit - 1 &&
	    !((ref->inside_addr ^ fresh->inside_addr) |
	      (ref->inside_port ^ fresh->inside_port) |
	      (ref->outside_port ^ fresh->outside_port))) {
		ref->refcount++;
		result = REF_SHARED;
	}
	bpf_spin_unlock(&table->lock);
	return result;
}

/* Returns true for the last reference: the caller must then delete the entry. */
INLINE bool refcount_put(struct xnat_table *table, void *map, const void *key)
{
	struct xnat_ref *ref = bpf_map_lookup_elem(map, key);
	__u32 refcount;

	if (!ref)
		return false;
	bpf_spin_lock(&table->lock);
	refcount = --ref->refcount;
	bpf_spin_unlock(&table->lock);
	return !refcount;
}

INLINE struct xnat_host *host_find(__be32 addr)
{
	return map_at(&xnat_hosts, addr);
}

INLINE bool host_get(struct xnat_table *table, struct xnat_flow *flow,
		     __be32 outside_addr, __u32 limit)
{
	const __be32 addr = flow->key[XNAT_INSIDE].tuple.saddr;
	const struct xnat_host fresh = {
		.ref = { .refcount = 1, .inside_addr = addr },
		.outside_addr = outside_addr,
	};

	if (!refcount_get(table, &xnat_hosts, &addr, &fresh.ref, limit))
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

/* `key` is that of the packets that an inside endpoint sends, here and below. */
INLINE struct xnat_pair moved_key(const struct xnat_key *key,
				  __be32 outside_addr)
{
	return (struct xnat_pair){
		{ key->tuple.saddr, key->tuple.sport, key->protocol, 0 },
		outside_addr,
	};
}

/* Takes a port that is free, or already bound to the same endpoint. */
INLINE bool binding_get(struct xnat_table *table, const struct xnat_key *key,
			__be32 addr, __be16 port)
{
	const struct xnat_port entry = { addr, port, key->protocol, 0 };
	const struct xnat_ref fresh = { 1, key->tuple.saddr, key->tuple.sport,
					port, 0 };
	const enum ref_result result =
		refcount_get(table, &xnat_bindings, &entry, &fresh, NO_LIMIT);

	if (result == REF_CREATED)
		host_count_port(table, key, 1);
	return result;
}

INLINE void binding_put(struct xnat_table *table, const struct xnat_key *key,
			__be32 addr, __be16 port)
{
	const struct xnat_port entry = { addr, port, key->protocol, 0 };
	const struct xnat_pair endpoint = moved_key(key, addr);
	const __be16 *moved;

	if (!refcount_put(table, &xnat_bindings, &entry))
		return;
	/* The endpoint may have moved on again. */
	moved = bpf_map_lookup_elem(&xnat_moved, &endpoint);
	if (moved && *moved == port)
		bpf_map_delete_elem(&xnat_moved, &endpoint);
	bpf_map_delete_elem(&xnat_bindings, &entry);
	host_count_port(table, key, -1);
}

/* Makes this port, already bound, the one that the endpoint's next flows get. */
INLINE long binding_move(const struct xnat_key *key, __be32 addr, __be16 port,
			 __u64 flags)
{
	const struct xnat_pair endpoint = moved_key(key, addr);

	return bpf_map_update_elem(&xnat_moved, &endpoint, &port, flags);
}

/* `key` is that of the packets which come from outside. */
INLINE struct xnat_pair permit_key(const struct xnat_key *key)
{
	return (struct xnat_pair){
		{ key->tuple.daddr, key->tuple.dport, key->protocol, 0 },
		key->tuple.saddr,
	};
}

INLINE void permit_get(struct xnat_table *table, struct xnat_flow *flow)
{
	const struct xnat_pair entry = permit_key(&flow->key[XNAT_OUTSIDE]);
	const struct xnat_ref fresh = { 1, entry.addr, 0, entry.port.port, 0 };

	if (table->has_permits && flow->kind == XNAT_NAT &&
	    flow->flags & XNAT_HOLDS_PORT &&
	    refcount_get(table, &xnat_permits, &entry, &fresh, NO_LIMIT))
		flow->flags |= XNAT_HOLDS_PERMIT;
}

INLINE bool ref_has_expired(const struct xnat_ref *ref, __u32 now)
{
	return ref->expires && (__s32)(now - ref->expires) > 0;
}

INLINE void ref_extend(void *map, const void *key, __u32 expires)
{
	struct xnat_ref *ref = bpf_map_lookup_elem(map, key);

	if (ref && (!ref->expires || ref_has_expired(ref, expires)))
		ref->expires = expires;
}

/* An entry lasts until its flows are reclaimed, but admits no one once they expire. */
INLINE void flow_set_ref_expiry(const struct run *run,
				const struct xnat_flow *flow, __u32 seen,
				bool permits)
{
	const struct xnat_pair permit = permit_key(&flow->key[XNAT_OUTSIDE]);
	const __u32 expires =
		seen + run->config->lifetime[flow->timer % XNAT_TIMERS];

	if (flow->flags & XNAT_HOLDS_PORT << XNAT_OUTSIDE) {
		const struct xnat_pair target =
			permit_key(&flow->key[XNAT_INSIDE]);

		ref_extend(&xnat_bindings, &target.port, expires);
	}
	if (!(flow->flags & XNAT_HOLDS_PORT))
		return;
	ref_extend(&xnat_bindings, &permit.port, expires);
	if (permits)
		ref_extend(&xnat_permits, &permit, expires);
}

INLINE void flow_extend_refs(const struct run *run,
			     const struct xnat_flow *flow)
{
	if (features.filtering != XNAT_FILTER_ADDRESS_PORT)
		flow_set_ref_expiry(run, flow, run->now,
				    features.filtering == XNAT_FILTER_ADDRESS);
}

/* Binds the port that the flow's keys already name for `side`. */
INLINE bool flow_get_port(struct xnat_table *table, struct xnat_flow *flow,
			  const int side)
{
	const struct xnat_tuple *back = &flow->key[side ^ 1].tuple;

	if (!binding_get(table, &flow->key[side], back->daddr, back->dport))
		return false;
	flow->flags |= XNAT_HOLDS_PORT << side;
	return true;
}

INLINE void flow_put_refs(struct xnat_table *table,
			  const struct xnat_flow *flow)
{
	const struct xnat_pair permit = permit_key(&flow->key[XNAT_OUTSIDE]);
	const __be32 *host = &flow->key[XNAT_INSIDE].tuple.saddr;

	if (flow->flags & XNAT_HOLDS_PERMIT &&
	    refcount_put(table, &xnat_permits, &permit))
		bpf_map_delete_elem(&xnat_permits, &permit);
#pragma unroll
	for (int side = 0; side < XNAT_SIDES; side++) {
		const struct xnat_tuple *back = &flow->key[side ^ 1].tuple;

		if (flow->flags & XNAT_HOLDS_PORT << side)
			binding_put(table, &flow->key[side], back->daddr,
				    back->dport);
	}
	if (flow->flags & XNAT_HOLDS_HOST &&
	    refcount_put(table, &xnat_hosts, host))
		bpf_map_delete_elem(&xnat_hosts, host);
}
