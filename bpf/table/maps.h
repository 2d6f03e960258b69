/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The maps. The loader sets the sizes that depend on max-flows, memory or the
 * links, and does not create a map that only a disabled feature would use.
 */
#pragma once

#include <xnat/history.h>
#include <xnat/instance.h>
#include <xnat/pending.h>

#include "proto/key.h"

#define MAP(name, kind, key_type, value_type, entries, flags) \
	struct {                                              \
		__uint(type, BPF_MAP_TYPE_##kind);            \
		__type(key, key_type);                        \
		__type(value, value_type);                    \
		__uint(max_entries, entries);                 \
		__uint(map_flags, flags);                     \
	} name SEC(".maps")

MAP(xnat_halves, HASH, struct xnat_key, struct xnat_half, 1, 0);
/* The flag aligns the slots, so that none lies across three cache lines. */
MAP(xnat_hot, ARRAY, __u32, struct xnat_hot, 1, BPF_F_MMAPABLE);
/* Replaces it on a small machine: on i386 even an array lookup is a call. */
struct xnat_hot xnat_small_hot[XNAT_SMALL_HOT];
MAP(xnat_flows, ARRAY, __u32, struct xnat_flow, 1, 0);
MAP(xnat_flows6, ARRAY, __u32, struct xnat_addresses6, 1, 0);
MAP(xnat_bindings, HASH, struct xnat_port, struct xnat_ref, 1, 0);
/* The outside port of each endpoint that could not keep its own. */
MAP(xnat_moved, HASH, struct xnat_pair, __be16, 1, BPF_F_NO_PREALLOC);
MAP(xnat_permits, HASH, struct xnat_pair, struct xnat_ref, 1, 0);
MAP(xnat_hosts, HASH, __be32, struct xnat_host, 1, BPF_F_NO_PREALLOC);
MAP(xnat_table, ARRAY, __u32, struct xnat_table, 1, 0);

/* Slots of xnat_flows that were used and are free again. */
struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__type(value, __u32);
	__uint(max_entries, 1);
} xnat_free SEC(".maps");

/* When the router last sent with a key, or from a port (a key with no remote). */
MAP(xnat_own_ports, LRU_HASH, struct xnat_key, __u32, 1, 0);
MAP(xnat_datagrams, LRU_HASH, struct xnat_datagram_key, struct xnat_datagram, 1,
    0);
MAP(xnat_held, ARRAY, __u32, struct xnat_held_fragment, 1, 0);
/* Pending DNAT, by the packet's key as the kernel sees it. */
MAP(xnat_notes, LRU_HASH, struct xnat_key, struct xnat_pending_dnat, 1, 0);
/* When a host was last sent an ICMP refusal, by a hash of its address. */
MAP(xnat_refusals, ARRAY, __u32, __u32, 1 << XNAT_REFUSAL_BITS, 0);
MAP(xnat_probes, ARRAY, __u32, struct xnat_probe, 1 << XNAT_PROBE_BITS, 0);
MAP(xnat_routes, PERCPU_ARRAY, __u32, struct xnat_route, 1, 0);
MAP(xnat_counters, PERCPU_ARRAY, __u32, struct xnat_count, XNAT_OUTCOME_SLOTS,
    0);

MAP(xnat_journal, ARRAY, __u32, struct xnat_journal, 1, 0);
MAP(xnat_events, ARRAY, __u32, struct xnat_event, 1, BPF_F_MMAPABLE);
MAP(xnat_totals, LRU_HASH, struct xnat_address6, struct xnat_total, 1, 0);
/* The loader's: the most that it has reported of each host. */
MAP(xnat_shown, HASH, struct xnat_address6, struct xnat_total, 1,
    BPF_F_NO_PREALLOC);

MAP(xnat_config, ARRAY, __u32, struct xnat_config, 1, 0);
MAP(xnat_links, HASH, __u32, struct xnat_link, 1, 0);
MAP(xnat_addrs, HASH, __be32, struct xnat_addr, 1, BPF_F_NO_PREALLOC);
/* The ifindexes that are known not to be a WAN made anew. */
MAP(xnat_others, HASH, __u32, enum xnat_other, 1, BPF_F_NO_PREALLOC);

MAP(xnat_gates, HASH, struct xnat_rx_demux_key, struct xnat_rx_demux, 1,
    BPF_F_NO_PREALLOC);
MAP(xnat_ways, HASH, struct xnat_tx_encap_key, struct xnat_tx_encap, 1,
    BPF_F_NO_PREALLOC);
MAP(xnat_memos, PERCPU_ARRAY, __u32, struct xnat_encap_cache,
    XNAT_ENCAP_SCRATCH + 1, 0);
MAP(xnat_tunnels, HASH, __u32, struct xnat_tunnel, 1, BPF_F_NO_PREALLOC);
MAP(xnat_tunnel_ids, HASH, struct xnat_tunnel_key, struct xnat_tunnel_demux, 1,
    BPF_F_NO_PREALLOC);

/* A route that sets no MTU, within the prefix of one that does, has 0. */
MAP(xnat_mtus, LPM_TRIE, struct xnat_route_key, __u32, XNAT_MAX_ROUTE_MTUS,
    BPF_F_NO_PREALLOC);

MAP(xnat_instance, ARRAY, __u32, struct xnat_instance, 1, 0);
/* Ports and matches of patterns, in order of ifindex, ended by an ifindex of 0. */
MAP(xnat_found, ARRAY, __u32, struct xnat_attachment, 1, 0);
MAP(xnat_sessions, HASH, __u32, struct xnat_session, 1, BPF_F_NO_PREALLOC);
MAP(xnat_settings, ARRAY, __u32, struct xnat_settings, 1, 0);

/* What one run of a program needs, once it leaves the fast path. */
struct run {
	void *ctx;
	const struct xnat_config *config;
	__u32 now;
};

INLINE void *map_at(void *map, __u32 key)
{
	return bpf_map_lookup_elem(map, &key);
}

INLINE const struct xnat_link *link_find(__u32 ifindex)
{
	return map_at(&xnat_links, ifindex);
}

INLINE struct xnat_table *table_find(void)
{
	return map_at(&xnat_table, 0);
}

INLINE bool run_start(struct run *run, void *ctx, __u32 now)
{
	run->ctx = ctx;
	run->now = now;
	run->config = map_at(&xnat_config, 0);
	return run->config;
}
