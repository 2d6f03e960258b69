// SPDX-License-Identifier: GPL-2.0-only
/* Changes the flow table for the loader. It is run on request, never attached. */
#include <xnat/control.h>

#include "table/gc.h"

char LICENSE[] SEC("license") = "GPL";

/* Short, since every command that reads flows pays to have this verified. */
#define GC_BATCH 32

INLINE __u32 gc_from(const struct run *run, struct xnat_table *table,
		     __u32 index)
{
	const __u32 high_water = table->high_water;
	struct gc_scan gc = { .cursor = index - 1,
			      .steps = high_water - index,
			      .pressure = table_is_nearly_full(table) };

	if (index >= high_water)
		return 0;
	gc_scan(run, table, &gc, GC_BATCH);
	gc_reclaim(run, table, &gc);
	return gc.cursor + 1;
}

INLINE bool kill(const struct run *run, struct xnat_table *table,
		 const struct xnat_request *request)
{
	struct xnat_flow *flow = map_at(&xnat_flows, request->index);

	return flow &&
	       key_equal(&flow->key[XNAT_INSIDE],
			 &request->flow.key[XNAT_INSIDE]) &&
	       flow_kill(run, table, flow);
}

/* Takes the references that `flags` say the flow had in its old table. */
INLINE bool restore_refs(struct xnat_table *table, struct xnat_flow *flow,
			 __u8 flags)
{
	const struct xnat_key *key = &flow->key[XNAT_INSIDE];
	const struct xnat_tuple *outside = &flow->key[XNAT_OUTSIDE].tuple;

	if (flags & XNAT_HOLDS_HOST)
		host_get(table, flow, outside->daddr, NO_LIMIT);
	if (flags & XNAT_HOLDS_PORT) {
		if (!flow_get_port(table, flow, XNAT_INSIDE))
			return false;
		if (outside->dport != key->tuple.sport)
			binding_move(key, outside->daddr, outside->dport,
				     BPF_NOEXIST);
	}
	permit_get(table, flow);
	return !(flags & XNAT_HOLDS_PORT << XNAT_OUTSIDE) ||
	       flow_get_port(table, flow, XNAT_OUTSIDE);
}

INLINE void restore_counts(const struct xnat_key *key,
			   const struct xnat_count *count)
{
	struct xnat_half *half = bpf_map_lookup_elem(&xnat_halves, key);

	if (half) {
		half->packets = count->packets;
		half->bytes = count->bytes;
	}
}

INLINE enum xnat_outcome adopt(const struct run *run, struct xnat_table *table,
			       const struct xnat_request *request)
{
	const struct xnat_flow *given = &request->flow;
	struct xnat_flow *flow;
	__u32 index;

	if (bpf_map_lookup_elem(&xnat_halves, &given->key[XNAT_INSIDE]))
		return XNAT_CONTINUE;
	index = slot_alloc(table, given->kind);
	flow = map_at(&xnat_flows, index);
	if (!flow)
		return XNAT_DROP_TABLE_FULL;
	*flow = *given;
	flow->flags &= XNAT_INBOUND | XNAT_FIXED_ADDR | XNAT_FOREIGN;
	if (restore_refs(table, flow, given->flags) &&
	    !flow_insert(flow, index, &request->addresses)) {
		if (request->operation == XNAT_RESTORE)
			event_flow_opened(flow, index);
		flow_set_ref_expiry(run, flow, flow->seen, true);
		restore_counts(&flow->key[XNAT_OUTSIDE],
			       &request->counts[XNAT_OUTSIDE]);
		restore_counts(&flow->key[XNAT_INSIDE],
			       &request->counts[XNAT_INSIDE]);
		return XNAT_CONTINUE;
	}
	slot_free(table, flow, index);
	return XNAT_DROP_NO_PORT;
}

SEC("tc")
int xnat_control(struct __sk_buff *skb)
{
	struct xnat_table *table = table_find();
	struct xnat_request request;
	struct run run;

	if (!table || !run_start(&run, skb, clock_now()) ||
	    bpf_skb_load_bytes(skb, 0, &request, sizeof(request)))
		return 0;

	switch (request.operation) {
	case XNAT_GC:
		return (int)gc_from(&run, table, request.index);
	case XNAT_KILL:
		return kill(&run, table, &request);
	case XNAT_ADOPT:
	case XNAT_RESTORE:
		request.flow.state = XNAT_BUSY;
		return adopt(&run, table, &request);
	default:
		return (int)run.now;
	}
}
