/* SPDX-License-Identifier: GPL-2.0-only */
/* Each inside host's entry, and the limits on active flows. */
#pragma once

#include "table/maps.h"

INLINE struct xnat_host *host_find(__be32 addr)
{
	return map_at(&xnat_hosts, addr);
}

/* A new entry has no flows, and the caller must see to host_delete_if_unused(). */
INLINE struct xnat_host *host_get(__be32 addr)
{
	struct xnat_host *host = host_find(addr);
	struct xnat_host fresh __attribute__((aligned(8)));

	if (host)
		return host;
	words_copy(&fresh, lists.zeros, sizeof(fresh));
	fresh.addr = addr;
	bpf_map_update_elem(&xnat_hosts, &(__u64){ addr }, &fresh, BPF_NOEXIST);
	return host_find(addr);
}

/* The host that a flow counts against. */
INLINE __be32 flow_host_addr(const struct xnat_flow *flow)
{
	return likely(flow->end[XNAT_INSIDE].role != XNAT_WAN)
		       ? ONCE(flow->key[XNAT_INSIDE].tuple.saddr)
		       : flow->key[XNAT_OUTSIDE].tuple.saddr;
}

/*
 * Sets XNAT_HOLDS_HOST, if it applies. What a WAN sends to a routed address makes
 * no entry, or a scan could fill the map.
 */
INLINE void flow_choose_host(struct xnat_flow *flow)
{
	if (flow->kind != XNAT_LOCAL && !flow->key[XNAT_INSIDE].ipv6 &&
	    (!flow_host_side(flow) || host_find(flow_host_addr(flow))))
		flow->flags |= XNAT_HOLDS_HOST;
}

INLINE struct xnat_host *flow_find_host(const struct xnat_flow *flow)
{
	return flow->flags & XNAT_HOLDS_HOST ? host_find(flow_host_addr(flow))
					     : NULL;
}

/* Under the lock: whether `host` is still what flow_find_host() would return. */
INLINE bool flow_has_host(const struct xnat_flow *flow,
			  const struct xnat_host *host)
{
	return host ? host->addr == flow_host_addr(flow)
		    : !(flow->flags & XNAT_HOLDS_HOST);
}

/* Under the lock. If it returns an address, the caller deletes that entry. */
INLINE __be32 host_retire_if_unused(struct xnat_host *host)
{
	const __be32 addr = host->addr;

	if (host->refcount)
		return 0;
	host->addr = 0;
	return addr;
}

INLINE void host_delete(__be32 addr)
{
	if (addr)
		bpf_map_delete_elem(&xnat_hosts, &(__u64){ addr });
}

INLINE void host_delete_if_unused(__be32 addr)
{
	struct xnat_host *host = host_find(addr);
	struct bpf_spin_lock *lock;

	if (!host || host->refcount)
		return;
	lock = table_lock();
	addr = host->addr == addr ? host_retire_if_unused(host) : 0;
	table_unlock(lock);
	host_delete(addr);
}

/* Under the lock. A binding can outlast its host's entry, so the count stops at 0. */
INLINE void host_drop_port(struct xnat_host *host, __u8 protocol)
{
	__u32 *ports = &host->ports[protocol_timer(protocol)];

	if (*ports)
		--*ports;
}

/* The router's own flows may take a few slots more. */
INLINE __u32 table_capacity(const struct xnat_flow *flow)
{
	return table.max_flows +
	       (flow->kind == XNAT_LOCAL ? XNAT_ROUTER_SLOTS : 0);
}

/*
 * The last eighth of the table is kept for outbound flows. IPv6 gets only the
 * first half: a host has any number of addresses, and the kernel can forward.
 */
INLINE bool table_admits(const struct xnat_flow *flow)
{
	if (key_is_ipv6(&flow->key[XNAT_INSIDE]))
		return table.active < table.max_flows / 2;
	if (flow->flags & XNAT_INBOUND)
		return table.active < table.max_flows - table.max_flows / 8;
	return table.active < table_capacity(flow);
}

/* Inbound flows stop short of the host's share, so that it can still open its own. */
INLINE bool host_admits(const struct xnat_host *host,
			const struct xnat_flow *flow)
{
	if (flow->flags & XNAT_INBOUND)
		return host->active < features.host_inbound;
	return host->outbound < features.host_flows &&
	       host->active < features.host_share;
}

/* Whether this flow may be one more that is active, and if not, why. */
INLINE enum xnat_outcome limits_check(const struct xnat_flow *flow,
				      const struct xnat_host *host)
{
	if (!table_admits(flow))
		return XNAT_DROP_TABLE_FULL;
	return host && !host_admits(host, flow) ? XNAT_DROP_HOST_LIMIT
						: XNAT_CONTINUE;
}
