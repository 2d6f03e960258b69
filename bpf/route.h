/* SPDX-License-Identifier: GPL-2.0-only */
/* Next hops: asking the FIB, keeping ARP alive, and leasing the answer. */
#pragma once

#include "maps.h"
#include "wire.h"

struct route {
	struct bpf_fib_lookup fib;
	bool resolved; /* the neighbour's MAC is known */
};

INLINE __u16 link_mtu(void *ctx, __u32 ifindex)
{
	__u32 mtu = 0;

	bpf_check_mtu(ctx, ifindex, &mtu, 0, 0);
	return mtu - 1 < 0xffff ? mtu : 0xffff;
}

/* The kernel obeys a route's MTU, but bpf_fib_lookup only a locked one. */
INLINE void route_apply_mtu(struct route *route, __be32 daddr)
{
	const struct xnat_route_key key = { 64, route->fib.ifindex, daddr };
	const __u32 *mtu = bpf_map_lookup_elem(&xnat_mtus, &key);

	if (mtu && *mtu - 1 < route->fib.mtu_result)
		route->fib.mtu_result = *mtu;
}

/*
 * Whether the kernel would forward a packet that arrived on `ifindex`. If so,
 * `fib` has the egress, its MTU, and the next hop in ipv4_dst.
 */
INLINE bool route_find(struct route *route, void *ctx, __u32 ifindex,
		       const struct xnat_tuple *tuple, __u8 protocol, __u8 tos)
{
	const __be16 port_mask = protocol == IPPROTO_ICMP ? 0 : 0xffff;
	long result;

	route->fib = (struct bpf_fib_lookup){
		.family = AF_INET,
		.l4_protocol = protocol,
		.sport = tuple->sport & port_mask,
		.dport = tuple->dport & port_mask,
		/* Any length makes the lookup report the MTU. */
		.tot_len = sizeof(struct iphdr),
		.ifindex = ifindex,
		.tos = tos,
		.ipv4_src = tuple->saddr,
		.ipv4_dst = tuple->daddr,
	};
	result = bpf_fib_lookup(ctx, &route->fib, sizeof(route->fib), 0);
	route->resolved = result == BPF_FIB_LKUP_RET_SUCCESS;
	if (result == BPF_FIB_LKUP_RET_NO_NEIGH)
		/* The lookup stopped before it reported the MTU. */
		route->fib.mtu_result = link_mtu(ctx, route->fib.ifindex);
	else if (!route->resolved)
		return false;
	route_apply_mtu(route, tuple->daddr);
	return true;
}

INLINE __u32 probe_name(const struct route *route)
{
	return (bpf_ntohl(route->fib.ipv4_dst) + (route->fib.ifindex << 20)) *
	       0x9e3779b1U;
}

INLINE struct xnat_probe *probe_find(const struct route *route)
{
	return map_at(&xnat_probes,
		      probe_name(route) >> (32 - XNAT_PROBE_BITS));
}

/*
 * bpf_fib_lookup accepts a stale neighbour and never probes it, so a changed
 * MAC would swallow a flow for good. Now and then, each next hop gets a packet
 * through the neighbour layer.
 */
INLINE bool route_needs_probe(const struct run *run, const struct route *route)
{
	const struct xnat_probe *probe = probe_find(route);

	return !route->resolved || !probe || probe->hop != probe_name(route) ||
	       older_than(probe->when, run->config->probe_interval, run->now);
}

INLINE void route_note_probe(const struct run *run, const struct route *route)
{
	struct xnat_probe *probe = probe_find(route);

	if (probe) {
		probe->hop = probe_name(route);
		probe->when = run->now;
	}
}

INLINE void hop_revoke(struct xnat_hop *hop)
{
	ONCE(hop->gate) = 0;
}

/* The route must be resolved. The gate opens last, onto a whole hop. */
INLINE void hop_lease(struct xnat_hop *hop, const struct run *run,
		      const struct route *route, __u32 ifindex,
		      const struct xnat_link *from, const struct xnat_link *to)
{
	hop->egress = route->fib.ifindex;
	hop->mtu = route->fib.mtu_result;
	hop->xdp_mtu = to->xdp_egress ? route->fib.mtu_result : 0;
	__builtin_memcpy(hop->dmac, route->fib.dmac, ETH_ALEN);
	__builtin_memcpy(hop->smac, route->fib.smac, ETH_ALEN);
	__builtin_memcpy(hop->gate_mac, from->mac, ETH_ALEN);
	barrier();
	hop->lease_end = run->now + run->config->lease;
	barrier();
	ONCE(hop->gate) = ifindex;
}
