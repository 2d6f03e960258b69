/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The router's own use of the WAN. Socket lookups find its services. A record of
 * what it has sent covers pings, tunnels, and flows under netfilter's own NAT.
 */
#pragma once

#include "table/maps.h"

/* `sent` is the key of a packet that the router would send, here and below. */
INLINE struct xnat_key local_port_key(const struct xnat_key *sent)
{
	return (struct xnat_key){
		.tuple = { .saddr = sent->tuple.saddr,
			   .sport = sent->tuple.sport },
		.protocol = sent->protocol,
	};
}

/*
 * Returns whether the record was out of date. The lowest bit of the time says that a
 * LAN host has sent it, by netfilter's NAT.
 */
INLINE bool local_record(const struct run *run, const struct xnat_key *sent,
			 bool from_lan)
{
	const struct xnat_key port = local_port_key(sent);
	const __u32 *seen = bpf_map_lookup_elem(&xnat_own_ports, sent);
	const __u32 now = (run->now & ~1U) | from_lan;

	if (seen && !older_than(*seen, config.nexthop_lifetime, now))
		return false;
	bpf_map_update_elem(&xnat_own_ports, sent, &now, BPF_ANY);
	bpf_map_update_elem(&xnat_own_ports, &port, &now, BPF_ANY);
	return true;
}

/* NULL unless it is recent. */
INLINE const __u32 *local_find(const struct run *run,
			       const struct xnat_key *sent)
{
	const __u32 *seen = bpf_map_lookup_elem(&xnat_own_ports, sent);

	return seen && !older_than(
			       *seen,
			       config.lifetime[protocol_timer(sent->protocol)],
			       run->now)
		       ? seen
		       : NULL;
}

INLINE bool local_tuple_is_used(const struct run *run,
				const struct xnat_key *sent)
{
	return local_find(run, sent);
}

/*
 * A port that a host holds already, or that only netfilter's NAT uses, is refused for the
 * very tuple alone: that NAT may be forwarding it to this same host.
 */
INLINE bool local_has_port(const struct run *run, const struct xnat_key *sent,
			   bool is_held)
{
	if (!is_held) {
		const struct xnat_key port = local_port_key(sent);
		const __u32 *seen = local_find(run, &port);

		if (!seen || !(*seen & 1))
			return seen;
	}
	verifier_merge();
	return local_tuple_is_used(run, sent);
}

/* The state of the socket that would get a reply, or 0 if there is none. */
INLINE __u32 local_socket_state(const struct run *run,
				const struct xnat_key *sent)
{
	struct xnat_tuple reply = tuple_reversed(&sent->tuple);
	struct bpf_sock *socket = NULL;
	__u32 state;

	if (sent->protocol == IPPROTO_TCP)
		socket = bpf_sk_lookup_tcp(run->ctx, (void *)&reply,
					   sizeof(reply), BPF_F_CURRENT_NETNS,
					   0);
	else if (sent->protocol == IPPROTO_UDP)
		socket = bpf_sk_lookup_udp(run->ctx, (void *)&reply,
					   sizeof(reply), BPF_F_CURRENT_NETNS,
					   0);
	if (!socket)
		return 0;
	state = socket->state;
	bpf_sk_release(socket);
	return state;
}
