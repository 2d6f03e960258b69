/* SPDX-License-Identifier: GPL-2.0-only */
/* Recording that a flow has opened or closed, and adding it to its host's totals. */
#pragma once

#include "table/hot.h"

/* Returns the next slot, filled in but for its counts, with its number inverted. */
INLINE struct xnat_event *event_begin(struct xnat_journal *journal,
				      const struct xnat_flow *flow, __u32 index,
				      const bool opens)
{
	struct xnat_event *event;
	__u32 number;

	bpf_spin_lock(&journal->lock);
	if (opens)
		journal->opened++;
	else
		journal->closed++;
	number = (__u32)journal->opened + (__u32)journal->closed;
	bpf_spin_unlock(&journal->lock);

	event = map_at(&xnat_events, number & features.event_mask);
	if (!event)
		return NULL;
	ONCE(event->number) = ~number;
	order_stores();
	event->time = bpf_ktime_get_coarse_ns();
	event->flow = *flow;
	if (features.ipv6) {
		const struct xnat_addresses6 *addresses =
			map_at(&xnat_flows6, index);

		if (addresses)
			event->addresses = *addresses;
	}
	verifier_merge();
	return event;
}

INLINE void event_finish(struct xnat_event *event, enum xnat_event_type type)
{
	event->type = type;
	order_stores();
	ONCE(event->number) = ~event->number;
}

INLINE void event_flow_opened(const struct xnat_flow *flow, __u32 index)
{
	struct xnat_journal *journal = map_at(&xnat_journal, 0);
	struct xnat_event *event =
		journal ? event_begin(journal, flow, index, true) : NULL;

	if (event)
		event_finish(event, XNAT_OPENED);
}

INLINE void half_read_count(const struct xnat_key *key,
			    struct xnat_count *count)
{
	const struct xnat_half *half = bpf_map_lookup_elem(&xnat_halves, key);
	const struct xnat_hot *hot;

	*count = half ? (struct xnat_count){ half->packets, half->bytes }
		      : (struct xnat_count){};
	verifier_merge();
	hot = hot_slot(words_of(key));
	if (hot && hot_has_key(hot, words_of(key), hot->key.pad * HOT_IN_USE))
		count_add(count, (struct xnat_count){ hot->half.packets,
						      hot->half.bytes });
	verifier_merge();
}

INLINE void total_add(struct xnat_journal *journal,
		      const struct xnat_event *event)
{
	const __u32 side = side_index(flow_host_side(&event->flow));
	const struct xnat_address6 host =
		flow_host(&event->flow, &event->addresses, side);
	struct xnat_total *total;

	total = bpf_map_lookup_elem(&xnat_totals, &host);
	if (!total) {
		bpf_map_update_elem(&xnat_totals, &host, &(struct xnat_total){},
				    BPF_NOEXIST);
		total = bpf_map_lookup_elem(&xnat_totals, &host);
		if (!total)
			return;
	}
	bpf_spin_lock(&journal->lock);
	total->flows++;
	count_add(&total->sent, event->counts[side]);
	count_add(&total->received, event->counts[1 - side]);
	bpf_spin_unlock(&journal->lock);
}

/* For a flow that is being reclaimed, and still has its halves. */
INLINE void event_flow_closed(const struct xnat_flow *flow, __u32 index,
			      enum xnat_event_type type)
{
	struct xnat_journal *journal = map_at(&xnat_journal, 0);
	struct xnat_event *event =
		journal ? event_begin(journal, flow, index, false) : NULL;

	if (!event)
		return;
#pragma unroll
	for (int side = 0; side < XNAT_SIDES; side++)
		half_read_count(&flow->key[side], &event->counts[side]);
	if (flow->kind != XNAT_LOCAL)
		total_add(journal, event);
	event_finish(event, type);
}
