/* SPDX-License-Identifier: GPL-2.0-only */
/* Taking a flow out of the table, with all that it holds. */
#pragma once

#include "table/insert.h"

/* Kept in a map: see verifier_merge(). */
struct reclaim {
	__u32 slot; /* set by the caller, or 0 for none */
	bool done;
	__u8 state; /* that the flow had */
	__u32 number;
	__be32 unused_host;
	struct xnat_count counts[XNAT_SIDES];
	struct former_holder former;
};

INLINE bool reclaim_is_due(const struct run *run, const struct xnat_flow *flow)
{
	return flow->state != XNAT_FREE && flow_gives_way(run, flow);
}

INLINE void hairpin_put_port(const struct run *run, struct reclaim *reclaim,
			     struct xnat_flow *flow)
{
	const struct xnat_port outside = flow_port_of(flow, XNAT_OUTSIDE);
	struct binding_change port = {};
	struct bpf_spin_lock *lock;

	if (!binding_prepare_put(&port, &outside))
		return;
	reclaim->former.endpoint.port.addr = 0;
	lock = table_lock();
	if (reclaim_is_due(run, flow) && chain_is_unchanged(&port.chain) &&
	    flow->flags & XNAT_HOLDS_PORT << XNAT_OUTSIDE) {
		flow->flags &= ~(XNAT_HOLDS_PORT << XNAT_OUTSIDE);
		port.binding->established--;
		binding_put(&port, NULL, &reclaim->former);
	}
	table_unlock(lock);
	binding_free_if_fresh(&port);
	verifier_merge();
	binding_forget(&reclaim->former);
}

/* Under the lock. The two halves may follow each other in one chain. */
INLINE void pair_remove(const struct half_pair *pair, __u32 slot,
			struct xnat_half *const previous[XNAT_SIDES], bool both)
{
	const __u32 inside = half_index(slot, XNAT_INSIDE);
	const __u32 outside = half_index(slot, XNAT_OUTSIDE);

	/* The outside half was inserted last, so it is the one in front. */
	chain_remove(pair->chain[XNAT_INSIDE].bucket, inside,
		     &previous[XNAT_INSIDE]->next,
		     pair->half[XNAT_INSIDE]->next);
	if (both)
		chain_remove(pair->chain[XNAT_OUTSIDE].bucket, outside,
			     &previous[XNAT_OUTSIDE]->next,
			     pair->half[XNAT_OUTSIDE]->next);
}

INLINE bool pair_find_previous(const struct half_pair *pair, __u32 slot,
			       struct xnat_half *previous[XNAT_SIDES],
			       bool both)
{
	const __u32 link = offsetof(struct xnat_half, next);

	previous[XNAT_INSIDE] = chain_find_previous(
		&xnat_halves, link, pair->chain[XNAT_INSIDE].bucket,
		half_index(slot, XNAT_INSIDE));
	if (!previous[XNAT_INSIDE])
		return false;
	previous[XNAT_OUTSIDE] = chain_find_previous(
		&xnat_halves, link, pair->chain[XNAT_OUTSIDE].bucket,
		half_index(slot, both));
	return previous[XNAT_OUTSIDE];
}

INLINE bool reclaim_try(const struct run *run, struct reclaim *reclaim,
			struct xnat_flow *flow)
{
	const struct xnat_port outside = flow_port_of(flow, XNAT_INSIDE);
	struct binding_change port = {};
	struct xnat_half *previous[XNAT_SIDES];
	struct xnat_host *host;
	struct half_pair pair;
	struct bpf_spin_lock *lock;

	if (!pair_begin(&pair, flow, reclaim->slot) ||
	    !pair_find_previous(&pair, reclaim->slot, previous,
				!flow_is_own_reply(flow)) ||
	    (flow->flags & XNAT_HOLDS_PORT &&
	     !binding_prepare_put(&port, &outside)))
		return false;
	host = flow_find_host(flow);
#pragma unroll
	for (int side = 0; side < XNAT_SIDES; side++)
		reclaim->counts[side] =
			(struct xnat_count){ pair.half[side]->packets,
					     pair.half[side]->bytes };

	lock = table_lock();
	if (!reclaim_is_due(run, flow) || !pair_is_unchanged(&pair) ||
	    !flow_has_host(flow, host) ||
	    flow->flags & XNAT_HOLDS_PORT << XNAT_OUTSIDE ||
	    (port.binding && !chain_is_unchanged(&port.chain))) {
		table_unlock(lock);
		return false;
	}
	reclaim->state = flow->state;
	state_change(flow, XNAT_FREE, host, port.binding);
	pair_remove(&pair, reclaim->slot, previous, !flow_is_own_reply(flow));
	if (port.binding)
		binding_put(&port, host, &reclaim->former);
	if (host) {
		host->refcount--;
		reclaim->unused_host = host_retire_if_unused(host);
	}
	table.used--;
	reclaim->number = event_number(false);
	table_unlock(lock);
	binding_free_if_fresh(&port);
	return true;
}

INLINE void reclaim_finish(const struct run *run, const struct reclaim *reclaim,
			   const struct xnat_flow *flow)
{
	struct xnat_event *event =
		event_begin(reclaim->number, flow, reclaim->slot);

	if (event) {
		words_copy(event->counts, reclaim->counts,
			   sizeof(event->counts));
		event_finish(event, reclaim->state == XNAT_DEAD ? XNAT_ENDED
								: XNAT_EXPIRED);
	}
	verifier_merge();
	total_add(flow, reclaim->slot, reclaim->counts);
	verifier_merge();
	binding_forget(&reclaim->former);
	verifier_merge();
	permit_put(flow);
	verifier_merge();
	slot_free(run, reclaim->slot);
}

/*
 * Reclaims the flow in `slot` if it gives way, and sets `done`. That fails if another
 * CPU changes one of its chains meanwhile.
 */
INLINE void flow_reclaim(const struct run *run, struct reclaim *reclaim)
{
	struct xnat_flow *flow =
		reclaim->slot ? map_at(&xnat_flows, reclaim->slot) : NULL;

	reclaim->done = false;
	if (!flow || !reclaim_is_due(run, flow))
		return;
	if (flow->flags & XNAT_HOLDS_PORT << XNAT_OUTSIDE)
		hairpin_put_port(run, reclaim, flow);
	reclaim->former.endpoint.port.addr = 0;
	reclaim->unused_host = 0;
	verifier_merge();
	reclaim->done = reclaim_try(run, reclaim, flow);
	verifier_merge();
	host_delete(reclaim->unused_host);
	if (reclaim->done)
		reclaim_finish(run, reclaim, flow);
	verifier_merge();
}
