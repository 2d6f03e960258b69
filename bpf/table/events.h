/* SPDX-License-Identifier: GPL-2.0-only */
/* Recording that a flow has opened or closed, and adding it to its host's totals. */
#pragma once

#include "table/maps.h"

/* Under the lock: counts the event, and returns its number. */
INLINE __u32 event_number(const bool opens)
{
	if (opens)
		journal.opened++;
	else
		journal.closed++;
	return (__u32)journal.opened + (__u32)journal.closed;
}

/* Returns its slot, filled in but for its counts, with its number inverted. */
INLINE struct xnat_event *event_begin(__u32 number,
				      const struct xnat_flow *flow, __u32 slot)
{
	struct xnat_event *event =
		map_at(&xnat_events, number & features.event_mask);

	if (!event)
		return NULL;
	ONCE(event->number) = ~number;
	order_stores();
	event->time = bpf_ktime_get_coarse_ns();
	words_copy(&event->flow, flow, sizeof(*flow));
	if (key_is_ipv6(&flow->key[XNAT_INSIDE])) {
		const struct xnat_addresses6 *addresses =
			map_at(&xnat_flows6, slot);

		if (addresses)
			event->addresses = *addresses;
	}
	return event;
}

INLINE void event_finish(struct xnat_event *event, enum xnat_event_type type)
{
	event->type = type;
	order_stores();
	ONCE(event->number) = ~event->number;
}

/* The totals of the flow's host, which are new if need be. The router has none. */
INLINE struct xnat_total *total_get(const struct xnat_flow *flow, __u32 slot)
{
	const __u32 side = side_index(flow_host_side(flow));
	struct xnat_address6 host = { { 0, 0, bpf_htonl(0xffff),
					flow->key[side].tuple.saddr } };
	struct xnat_total *total;

	if (flow->kind == XNAT_LOCAL)
		return NULL;
	if (key_is_ipv6(&flow->key[XNAT_INSIDE])) {
		const struct xnat_addresses6 *addresses =
			map_at(&xnat_flows6, slot);

		if (addresses)
			host = *address6_at(addresses, side);
	}
	_Static_assert(sizeof(*total) <= sizeof(lists.zeros), "too few zeros");
	total = bpf_map_lookup_elem(&xnat_totals, &host);
	if (total)
		return total;
	bpf_map_update_elem(&xnat_totals, &host, lists.zeros, BPF_NOEXIST);
	return bpf_map_lookup_elem(&xnat_totals, &host);
}

/* `counts` are by side. */
INLINE void total_add(const struct xnat_flow *flow, __u32 slot,
		      const struct xnat_count counts[XNAT_SIDES])
{
	struct xnat_total *total = total_get(flow, slot);
	const __u32 side = flow_host_side(flow);
	struct bpf_spin_lock *lock;

	if (!total)
		return;
	lock = table_lock();
	total->flows++;
	count_add(&total->sent, counts[side_index(side)]);
	count_add(&total->received, counts[side_index(~side)]);
	table_unlock(lock);
}
