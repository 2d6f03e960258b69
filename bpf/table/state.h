/* SPDX-License-Identifier: GPL-2.0-only */
/* Changing a flow's state, and with it the counts that the limits apply to. */
#pragma once

#include "table/binding.h"
#include "table/flow.h"

INLINE __u32 state_is_active(__u32 state)
{
	return (state + 1) >> 2;
}

INLINE __u32 state_is_established(__u32 state)
{
	return state >> 2;
}

_Static_assert(XNAT_OPENING == 3 && XNAT_ESTABLISHED == 4,
	       "the two functions above count on it");

/* Under the lock. `host` and `binding` are the flow's, or NULL. */
INLINE void state_change(struct xnat_flow *flow, __u32 state,
			 struct xnat_host *host, struct xnat_binding *binding)
{
	const __u32 active =
		state_is_active(state) - state_is_active(flow->state);

	table.active += active;
	if (host) {
		host->active += active;
		host->outbound += flow->flags & XNAT_INBOUND ? 0 : active;
	}
	if (binding) {
		binding->active += active;
		binding->established += state_is_established(state) -
					state_is_established(flow->state);
	}
	ONCE(flow->state) = state;
}

/*
 * Returns whether the state changed. A finished flow that speaks again becomes
 * active if the limits allow, and otherwise ends, to be refused like a new one.
 */
INLINE bool flow_set_state(const struct flow_ref *ref, __u32 state)
{
	struct xnat_flow *flow = ref->flow;
	/* With no binding, entry 0 takes the counts. */
	struct xnat_binding *binding =
		bpf_map_lookup_elem(&xnat_bindings, &ref->half->binding);
	/* From opening to established, the host's counts stay as they are. */
	const bool stays_active =
		flow->state + state == XNAT_OPENING + XNAT_ESTABLISHED;
	struct xnat_host *host = stays_active ? NULL : flow_find_host(flow);
	struct bpf_spin_lock *lock;

	if (!binding)
		return false;
	if (flow->state == XNAT_FINISHED && state > XNAT_FINISHED &&
	    limits_check(flow, host) != XNAT_CONTINUE)
		state = XNAT_DEAD;
	state = verifier_forget(state);
	verifier_merge();
	lock = table_lock();
	if (flow->state <= XNAT_DEAD ||
	    (state_is_active(state) != state_is_active(flow->state) &&
	     (!flow_has_host(flow, host) ||
	      (state > XNAT_FINISHED &&
	       limits_check(flow, host) != XNAT_CONTINUE)))) {
		table_unlock(lock);
		return false;
	}
	state_change(flow, state, host, binding);
	table_unlock(lock);
	verifier_merge();
	if (ONCE(flow->state) <= XNAT_FINISHED)
		bpf_map_push_elem(&xnat_finished, &(__u64){ ref->half->flow },
				  BPF_EXIST);
	return true;
}

/* Ends a flow. It is reclaimed when it is next in the way, or found by a scan. */
INLINE bool flow_kill(const struct flow_ref *ref)
{
	const bool killed = flow_set_state(ref, XNAT_DEAD);

	flow_invalidate_nexthops(ref);
	return killed;
}
