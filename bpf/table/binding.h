/* SPDX-License-Identifier: GPL-2.0-only */
/* Who holds each outside port. */
#pragma once

#include "table/alloc.h"
#include "table/chain.h"
#include "table/host.h"

/* The outside port that `side` of a flow sends from. */
INLINE struct xnat_port flow_port_of(const struct xnat_flow *flow,
				     const int side)
{
	const struct xnat_key *back = &flow->key[side ^ 1];

	return (struct xnat_port){ back->tuple.daddr, back->tuple.dport,
				   back->protocol, 0 };
}

INLINE struct xnat_bucket *port_bucket_at(__u32 offset, __be16 port)
{
	return map_at(&xnat_ports,
		      (offset + bpf_ntohs(port)) & features.port_mask);
}

INLINE struct xnat_bucket *port_bucket(const struct xnat_port *port)
{
	return port_bucket_at(
		ports_offset(features.seed, port->addr, port->protocol),
		port->port);
}

INLINE __u32 port_mismatch(const struct xnat_port *a, const struct xnat_port *b)
{
	return (WORD(&a->port) ^ WORD(&b->port)) | (a->addr ^ b->addr);
}

INLINE bool port_equal(const struct xnat_port *a, const struct xnat_port *b)
{
	return is_zero(port_mismatch(a, b));
}

/* Returns its index, or 0. */
INLINE __u32 binding_index_in(const struct xnat_bucket *bucket,
			      const struct xnat_port *port)
{
	__u32 at = ONCE(bucket->head);

	for (int i = 0; i < XNAT_MAX_CHAIN && at; i++) {
		const struct xnat_binding *binding = map_at(&xnat_bindings, at);

		if (!binding || port_equal(&binding->port, port))
			return at;
		at = ONCE(binding->next);
	}
	return 0;
}

INLINE struct xnat_binding *binding_at(__u32 index)
{
	return index ? map_at(&xnat_bindings, index) : NULL;
}

INLINE struct xnat_binding *binding_find(const struct xnat_port *port)
{
	const struct xnat_bucket *bucket = port_bucket(port);

	return bucket ? binding_at(binding_index_in(bucket, port)) : NULL;
}

/* `key` is that of the packets that an inside endpoint sends, here and below. */
INLINE bool binding_is_for(const struct xnat_binding *binding,
			   const struct xnat_key *key)
{
	return binding->inside_addr == key->tuple.saddr &&
	       binding->inside_port == key->tuple.sport;
}

/* An opening from before this time has had its chance of an answer. */
INLINE __u32 stale_time(const struct run *run)
{
	return run->now - opening_lifetime() - 1;
}

/* 0 if its flows have all finished, or gone unanswered since `stale`. */
INLINE __u32 binding_claim(const struct xnat_binding *binding, __u32 stale)
{
	return binding->established |
	       (binding->active & mask_if_negative(stale - binding->opened));
}

INLINE bool binding_gives_way(const struct run *run,
			      const struct xnat_binding *binding)
{
	return is_zero(binding_claim(binding, stale_time(run)));
}

INLINE struct xnat_pair moved_key(const struct xnat_key *key,
				  __be32 outside_addr)
{
	return (struct xnat_pair){
		{ key->tuple.saddr, key->tuple.sport, key->protocol, 0 },
		outside_addr,
	};
}

/* Makes this port the one that the endpoint's next flows get. */
INLINE long binding_move(const struct xnat_key *key, __be32 addr, __be16 port,
			 __u64 flags)
{
	const struct xnat_pair endpoint = moved_key(key, addr);

	if (port == key->tuple.sport) {
		bpf_map_delete_elem(&xnat_moved, &endpoint);
		return 0;
	}
	return bpf_map_update_elem(&xnat_moved, &endpoint, &port, flags);
}

/* An endpoint that no longer holds a port. Its address is 0 if there is none. */
struct former_holder {
	struct xnat_pair endpoint; /* as in xnat_moved */
	__be16 port;
	bool uncounted; /* its host's count of ports is up to date */
};

INLINE void binding_forget_move(const struct xnat_pair *endpoint, __be16 port)
{
	const __be16 *moved;

	if (endpoint->port.port == port)
		return;
	/* The endpoint may have moved on again. */
	moved = bpf_map_lookup_elem(&xnat_moved, endpoint);
	if (moved && *moved == port)
		bpf_map_delete_elem(&xnat_moved, endpoint);
}

/* Under the lock. `host` is the entry that the caller has at hand, if any. */
INLINE void binding_vacate(const struct xnat_binding *binding,
			   struct xnat_host *host, struct former_holder *former)
{
	former->endpoint = (struct xnat_pair){
		{ binding->inside_addr, binding->inside_port,
		  binding->port.protocol, 0 },
		binding->port.addr,
	};
	former->port = binding->port.port;
	former->uncounted = host && host->addr == binding->inside_addr;
	if (host && former->uncounted)
		host_drop_port(host, binding->port.protocol);
}

/* The rest of binding_vacate(), which needs lookups. */
INLINE void binding_forget(const struct former_holder *former)
{
	const struct xnat_port *inside = &former->endpoint.port;
	struct xnat_host *host;
	struct bpf_spin_lock *lock;

	if (!inside->addr)
		return;
	binding_forget_move(&former->endpoint, former->port);
	host = former->uncounted ? NULL : host_find(inside->addr);
	if (!host)
		return;
	lock = table_lock();
	if (host->addr == inside->addr)
		host_drop_port(host, inside->protocol);
	table_unlock(lock);
}

/* A reference to a binding that is about to be taken or dropped. */
struct binding_change {
	struct chain chain;
	struct xnat_binding *binding; /* NULL if the flow has none */
	struct xnat_binding *previous; /* for dropping */
	__u32 index;
	bool fresh; /* it is in no chain: not yet, or no longer */
};

/* Finds the binding of `port`, or makes one for `key`. */
INLINE bool binding_prepare_get(struct binding_change *change,
				const struct xnat_port *port,
				const struct xnat_key *key)
{
	struct xnat_bucket *bucket = port_bucket(port);

	if (!bucket)
		return false;
	change->chain = chain_begin(bucket);
	change->index = binding_index_in(bucket, port);
	change->fresh = !change->index;
	if (change->fresh)
		change->index = binding_alloc();
	change->binding = binding_at(change->index);
	if (change->binding && change->fresh)
		*change->binding = (struct xnat_binding){
			.port = *port,
			.inside_addr = key->tuple.saddr,
			.inside_port = key->tuple.sport,
		};
	return change->binding;
}

/* For a binding that was prepared and not taken, or that was dropped. */
INLINE void binding_free_if_fresh(const struct binding_change *change)
{
	if (change->binding && change->fresh)
		binding_free(change->index);
}

/* Under the lock. With `shares`, the flow may use a port that is another endpoint's. */
INLINE bool binding_may_get(const struct run *run,
			    const struct binding_change *change,
			    const struct xnat_key *key, bool shares)
{
	if (change->fresh)
		return chain_has_room(&change->chain);
	return binding_is_for(change->binding, key) ||
	       binding_gives_way(run, change->binding) || shares;
}

/* Under the lock. The former holder's flows keep their tuples, and their references. */
INLINE void binding_get(const struct run *run, struct binding_change *change,
			const struct xnat_key *key, struct xnat_host *host,
			struct former_holder *former)
{
	struct xnat_binding *binding = change->binding;

	binding->refcount++;
	if (change->fresh) {
		chain_insert(change->chain.bucket, change->index,
			     &binding->next);
		change->fresh = false;
	} else if (!binding_is_for(binding, key) &&
		   binding_gives_way(run, binding)) {
		binding_vacate(binding, host, former);
		binding->inside_addr = key->tuple.saddr;
		binding->inside_port = key->tuple.sport;
		binding->expires = 0;
		binding->is_netfilters = false;
	} else {
		return;
	}
	if (host)
		host->ports[protocol_timer(key->protocol)]++;
}

INLINE bool binding_prepare_put(struct binding_change *change,
				const struct xnat_port *port)
{
	struct xnat_bucket *bucket = port_bucket(port);

	if (!bucket)
		return false;
	change->chain = chain_begin(bucket);
	change->index = binding_index_in(bucket, port);
	change->previous = chain_find_previous(
		&xnat_bindings, offsetof(struct xnat_binding, next), bucket,
		change->index);
	change->binding = binding_at(change->index);
	return change->previous && change->binding;
}

/* Under the lock. */
INLINE void binding_put(struct binding_change *change, struct xnat_host *host,
			struct former_holder *former)
{
	struct xnat_binding *binding = change->binding;

	if (--binding->refcount)
		return;
	chain_remove(change->chain.bucket, change->index,
		     &change->previous->next, binding->next);
	change->fresh = true;
	binding_vacate(binding, host, former);
}
