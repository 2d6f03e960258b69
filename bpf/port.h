/* SPDX-License-Identifier: GPL-2.0-only */
/* Choosing a flow's outside port, clear of those that the router uses. */
#pragma once

#include "binding.h"
#include "wire.h"

#define FIRST_HIGH_PORT 1024
#define PORT_ROUNDS 4
#define PORT_TRIES 64

/* Sockets do not show pings, netfilter's NAT, or whom else a port talks to. */
INLINE void own_port_note(const struct run *run, const struct xnat_key *key)
{
	const struct xnat_binding_key name =
		by_outside(key->protocol, key->tuple.saddr, key->tuple.sport);
	const struct xnat_own_port use = {
		.seen = run->now,
		.remote_addr = key->tuple.daddr,
		.remote_port = key->tuple.dport,
	};
	struct xnat_own_port *known =
		bpf_map_lookup_elem(&xnat_own_ports, &name);

	if (known)
		*known = use;
	else
		bpf_map_update_elem(&xnat_own_ports, &name, &use, BPF_ANY);
}

INLINE enum xnat_timer protocol_timer(__u8 protocol)
{
	if (protocol == IPPROTO_TCP)
		return XNAT_TIMER_TCP;
	return protocol == IPPROTO_UDP ? XNAT_TIMER_UDP : XNAT_TIMER_ICMP;
}

INLINE bool socket_would_receive(const struct run *run,
				 const struct xnat_key *key, __be32 addr,
				 __be16 port)
{
	struct bpf_sock_tuple reply = { .ipv4 = {
						.saddr = key->tuple.daddr,
						.daddr = addr,
						.sport = key->tuple.dport,
						.dport = port,
					} };
	struct bpf_sock *socket = NULL;

	if (key->protocol == IPPROTO_TCP)
		socket =
			bpf_skc_lookup_tcp(run->ctx, &reply, sizeof(reply.ipv4),
					   BPF_F_CURRENT_NETNS, 0);
	else if (key->protocol == IPPROTO_UDP)
		socket = bpf_sk_lookup_udp(run->ctx, &reply, sizeof(reply.ipv4),
					   BPF_F_CURRENT_NETNS, 0);
	if (!socket)
		return false;
	bpf_sk_release(socket);
	return true;
}

/*
 * A host that is already `bound` to the port keeps it, unless the router needs
 * the very same tuple.
 */
INLINE bool router_needs(const struct run *run, const struct xnat_key *key,
			 __be32 addr, __be16 port, bool bound)
{
	const struct xnat_binding_key name =
		by_outside(key->protocol, addr, port);
	const struct xnat_own_port *use =
		bpf_map_lookup_elem(&xnat_own_ports, &name);

	if (use &&
	    !older_than(use->seen,
			run->config->lifetime[protocol_timer(key->protocol)],
			run->now) &&
	    (!bound || (use->remote_addr == key->tuple.daddr &&
			use->remote_port == key->tuple.dport)))
		return true;
	return socket_would_receive(run, key, addr, port);
}

/* The kernel's generator can be learnt from its output; the secret hides it. */
INLINE __u32 port_random(const struct run *run)
{
	return (bpf_get_prandom_u32() ^ run->config->secret) * 0x9e3779b1U >>
	       16;
}

/*
 * Looks for an unbound port. The first round keeps the inside port's parity,
 * and its side of 1024 (RFC 4787 REQ-3a, REQ-4); later ones take any high port.
 */
INLINE bool port_search(const struct run *run, const struct xnat_key *key,
			__be32 addr, bool first_round, __be16 *port)
{
	const __u32 inside = bpf_ntohs(key->tuple.sport);
	const bool low = first_round && inside < FIRST_HIGH_PORT;
	const __u32 base = low ? 2 : FIRST_HIGH_PORT;
	const __u32 span = (low ? FIRST_HIGH_PORT : 65536) - base;
	struct xnat_binding_key name = by_outside(key->protocol, addr, 0);

	for (int i = 0; i < PORT_TRIES; i++) {
		__u32 candidate = base + (port_random(run) * span >> 16);

		candidate ^= (candidate ^ inside) & first_round;
		name.port = bpf_htons(candidate);
		if (!bpf_map_lookup_elem(&xnat_bindings, &name)) {
			*port = name.port;
			return true;
		}
	}
	return false;
}

/* Two CPUs bound one endpoint at once: the loser joins the winner. */
INLINE bool port_follow_winner(struct xnat_table *table,
			       const struct xnat_key *key, __be32 addr,
			       __be16 *port)
{
	const __be16 ours = *port;

	if (binding_current(key, addr, port) && *port == ours)
		return true;
	binding_release(table, key, addr, ours);
	return *port != ours && binding_hold(table, key, addr, *port);
}

/* Holds the endpoint's present port, else its own number, else a random one. */
INLINE bool port_choose(const struct run *run, struct xnat_table *table,
			const struct xnat_key *key, __be32 addr, __be16 *port)
{
	__be16 first = key->tuple.sport;
	const bool bound = binding_current(key, addr, &first);
	bool held = false;

	*port = first;
	for (int round = 0; round <= PORT_ROUNDS && !held; round++) {
		if (round && !port_search(run, key, addr, round == 1, port))
			continue;
		held = !router_needs(run, key, addr, *port, bound && !round) &&
		       binding_hold(table, key, addr, *port);
	}
	if (!held || (bound && *port == first))
		return held;
	return !binding_publish(key, addr, *port,
				bound ? BPF_ANY : BPF_NOEXIST) ||
	       port_follow_winner(table, key, addr, port);
}
