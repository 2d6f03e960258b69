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

INLINE void local_record(const struct run *run, const struct xnat_key *sent)
{
	const struct xnat_key port = local_port_key(sent);
	const __u32 *seen = bpf_map_lookup_elem(&xnat_own_ports, sent);
	const __u32 now = run->now;

	if (seen && !older_than(*seen, config.nexthop_lifetime, now))
		return;
	bpf_map_update_elem(&xnat_own_ports, sent, &now, BPF_ANY);
	bpf_map_update_elem(&xnat_own_ports, &port, &now, BPF_ANY);
}

INLINE bool local_tuple_is_used(const struct run *run,
				const struct xnat_key *sent)
{
	const __u32 *seen = bpf_map_lookup_elem(&xnat_own_ports, sent);

	return seen &&
	       !older_than(*seen,
			   config.lifetime[protocol_timer(sent->protocol)],
			   run->now);
}

INLINE bool local_port_is_used(const struct run *run,
			       const struct xnat_key *sent)
{
	const struct xnat_key port = local_port_key(sent);

	return local_tuple_is_used(run, &port);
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
