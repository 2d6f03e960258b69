/* SPDX-License-Identifier: GPL-2.0-only */
/* Bindings: holding an outside port for as long as a flow uses it. */
#pragma once

#include "maps.h"

/* `key` is a flow's inside key, here and below. */
INLINE struct xnat_binding_key by_inside(const struct xnat_key *key,
					 __be32 outside_addr)
{
	return (struct xnat_binding_key){
		.outside_addr = outside_addr,
		.inside_addr = key->tuple.saddr,
		.port = key->tuple.sport,
		.protocol = key->protocol,
	};
}

INLINE struct xnat_binding_key by_outside(__u8 protocol, __be32 addr,
					  __be16 port)
{
	return (struct xnat_binding_key){
		.outside_addr = addr,
		.port = port,
		.protocol = protocol,
	};
}

INLINE struct xnat_binding binding_of(const struct xnat_key *key, __be16 port,
				      __u32 flows)
{
	return (struct xnat_binding){
		.inside_addr = key->tuple.saddr,
		.inside_port = key->tuple.sport,
		.outside_port = port,
		.flows = flows,
	};
}

/* Takes a port that is free, or already bound to the same inside endpoint. */
INLINE bool binding_hold(struct xnat_table *table, const struct xnat_key *key,
			 __be32 addr, __be16 port)
{
	const struct xnat_binding_key name =
		by_outside(key->protocol, addr, port);
	const struct xnat_binding wanted = binding_of(key, port, 1);
	struct xnat_binding *held;
	bool ours;

	if (!bpf_map_update_elem(&xnat_bindings, &name, &wanted, BPF_NOEXIST))
		return true;
	held = bpf_map_lookup_elem(&xnat_bindings, &name);
	if (!held)
		return false;

	/* With no flows it is being deleted, and its memory may be reused. */
	bpf_spin_lock(&table->lock);
	ours = held->flows && !((held->inside_addr ^ wanted.inside_addr) |
				(held->inside_port ^ wanted.inside_port) |
				(held->outside_port ^ port));
	if (ours)
		held->flows++;
	bpf_spin_unlock(&table->lock);
	return ours;
}

INLINE void binding_release(struct xnat_table *table,
			    const struct xnat_key *key, __be32 addr,
			    __be16 port)
{
	const struct xnat_binding_key outside =
		by_outside(key->protocol, addr, port);
	const struct xnat_binding_key inside = by_inside(key, addr);
	struct xnat_binding *held =
		bpf_map_lookup_elem(&xnat_bindings, &outside);
	__u32 flows;

	if (!held)
		return;
	bpf_spin_lock(&table->lock);
	flows = --held->flows;
	bpf_spin_unlock(&table->lock);
	if (flows)
		return;

	/* The endpoint may have moved on to another port. */
	held = bpf_map_lookup_elem(&xnat_bindings, &inside);
	if (held && held->outside_port == port)
		bpf_map_delete_elem(&xnat_bindings, &inside);
	bpf_map_delete_elem(&xnat_bindings, &outside);
}

/* Makes a held port the one that the endpoint's next flows get. */
INLINE long binding_publish(const struct xnat_key *key, __be32 addr,
			    __be16 port, __u64 flags)
{
	const struct xnat_binding_key name = by_inside(key, addr);
	const struct xnat_binding binding = binding_of(key, port, 0);

	return bpf_map_update_elem(&xnat_bindings, &name, &binding, flags);
}

INLINE bool binding_current(const struct xnat_key *key, __be32 addr,
			    __be16 *port)
{
	const struct xnat_binding_key name = by_inside(key, addr);
	const struct xnat_binding *binding =
		bpf_map_lookup_elem(&xnat_bindings, &name);

	if (binding)
		*port = binding->outside_port;
	return binding;
}
