/* SPDX-License-Identifier: GPL-2.0-only */
/* What filtering admits: remote hosts' permits, and the expiry of those and of bindings. */
#pragma once

#include "table/binding.h"

/* `key` is that of the packets which come from outside. */
INLINE struct xnat_pair permit_key(const struct xnat_key *key)
{
	return (struct xnat_pair){
		{ key->tuple.daddr, key->tuple.dport, key->protocol, 0 },
		key->tuple.saddr,
	};
}

/* With a refcount of 0 it is being deleted, and its memory may be reused. */
INLINE bool permit_share(struct xnat_permit *permit,
			 const struct xnat_permit *wanted)
{
	bool shared;
	struct bpf_spin_lock *lock;

	lock = table_lock();
	shared = permit->refcount && permit->pair.addr == wanted->pair.addr &&
		 port_equal(&permit->pair.port, &wanted->pair.port);
	if (shared) {
		permit->refcount++;
		permit->inside_addr = wanted->inside_addr;
	}
	table_unlock(lock);
	return shared;
}

/* For a flow that is about to be inserted. */
INLINE void permit_get(struct xnat_flow *flow)
{
	const struct xnat_permit wanted = {
		.pair = permit_key(&flow->key[XNAT_OUTSIDE]),
		.inside_addr = flow->key[XNAT_INSIDE].tuple.saddr,
		.refcount = 1,
	};
	struct xnat_permit *permit;

	if (flow->kind != XNAT_NAT || !(flow->flags & XNAT_HOLDS_PORT))
		return;
	if (bpf_map_update_elem(&xnat_permits, &wanted.pair, &wanted,
				BPF_NOEXIST)) {
		permit = bpf_map_lookup_elem(&xnat_permits, &wanted.pair);
		if (!permit || !permit_share(permit, &wanted))
			return;
	}
	flow->flags |= XNAT_HOLDS_PERMIT;
}

INLINE void permit_put(const struct xnat_flow *flow)
{
	const struct xnat_pair pair = permit_key(&flow->key[XNAT_OUTSIDE]);
	struct xnat_permit *permit =
		flow->flags & XNAT_HOLDS_PERMIT
			? bpf_map_lookup_elem(&xnat_permits, &pair)
			: NULL;
	__u32 refcount;
	struct bpf_spin_lock *lock;

	if (!permit)
		return;
	lock = table_lock();
	refcount = --permit->refcount;
	table_unlock(lock);
	if (!refcount)
		bpf_map_delete_elem(&xnat_permits, &pair);
}

/* An expiry of 0 is none. */
INLINE bool expiry_has_passed(__u32 expires, __u32 now)
{
	return expires && (__s32)(now - expires) > 0;
}

INLINE void expiry_extend(__u32 *expires, __u32 until)
{
	if (!*expires || expiry_has_passed(*expires, until))
		*expires = until;
}

/* An entry lasts until its flows are reclaimed, but admits no one once they expire. */
INLINE void flow_extend_admission(const struct xnat_flow *flow,
				  __u32 binding_index, bool permits)
{
	const struct xnat_pair pair = permit_key(&flow->key[XNAT_OUTSIDE]);
	const __u32 until =
		flow->seen + config.lifetime[flow->timer % XNAT_TIMERS];
	struct xnat_binding *binding = binding_at(binding_index);
	struct xnat_permit *permit;

	if (binding && binding_is_for(binding, &flow->key[XNAT_INSIDE]))
		expiry_extend(&binding->expires, until);
	if (flow->flags & XNAT_HOLDS_PORT << XNAT_OUTSIDE) {
		const struct xnat_port port = flow_port_of(flow, XNAT_OUTSIDE);

		binding = binding_find(&port);
		if (binding)
			expiry_extend(&binding->expires, until);
	}
	permit = permits && flow->flags & XNAT_HOLDS_PERMIT
			 ? bpf_map_lookup_elem(&xnat_permits, &pair)
			 : NULL;
	if (permit)
		expiry_extend(&permit->expires, until);
}
