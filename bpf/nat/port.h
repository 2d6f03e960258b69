/* SPDX-License-Identifier: GPL-2.0-only */
/* Choosing a flow's outside port. */
#pragma once

#include "nat/local.h"
#include "table/refcount.h"

#define FIRST_HIGH_PORT 1024
#define PORT_ROUNDS 4
#define PORT_TRIES 64
/*
 * A prime beyond any count of ports, so no port is tried twice before all have
 * been. Over the high ports it is near the golden ratio, which spreads best.
 */
#define PORT_STRIDE 104381

/* Kept in a map: see verifier_merge(). */
struct port_choice {
	struct xnat_key sent; /* as it would leave, with the port being tried */
	struct xnat_port candidate;
	__u32 index;
	__u32 count; /* of the ports base + index * step */
	__u32 base;
	__u32 step;
	__be16 first;
	bool bound; /* the endpoint has `first` already */
	bool moved;
};

/* The value at `index` of the ranges laid end to end, found with no branch. */
INLINE __u32 ranges_nth(const struct xnat_range *ranges, const __u32 room,
			__u32 index)
{
	__u32 at = 0;

	/* The loader gives unused ranges a `before` above every index. */
#pragma unroll
	for (__u32 step = room / 2; step; step /= 2) {
		__u32 within = index - ranges[at + step].before;

		keep_branchless(within);
		at += step & ((within >> 31) - 1);
		keep_bounds_check(at);
		at &= room - step;
	}
	return ranges[at].first + index - ranges[at].before;
}

/* The kernel's generator can be learnt from its output; the secret hides it. */
INLINE __u32 port_random(const struct run *run)
{
	return (bpf_get_prandom_u32() ^ run->config->secret) * 0x9e3779b1U >> 8;
}

/*
 * The first round keeps the inside port's parity, and its side of 1024
 * (RFC 4787 REQ-3a, REQ-4). Later ones take any high port.
 */
INLINE void port_set_range(struct port_choice *choice, __u32 inside,
			   bool first_round)
{
	const bool low = first_round && inside < FIRST_HIGH_PORT;
	const __u32 base = low ? 2 : FIRST_HIGH_PORT;

	choice->step = 1 + first_round;
	choice->base = base + (inside & first_round);
	choice->count = features.port_count
				?: ((low ? FIRST_HIGH_PORT : 65536) - base) >>
					   first_round;
	verifier_merge();
}

/* Leaves the next unbound port in `candidate`, or the last one that it tried. */
INLINE void port_search(struct port_choice *choice)
{
	for (int i = 0; i < PORT_TRIES; i++) {
		const __u32 index =
			(choice->index + PORT_STRIDE) % choice->count;

		choice->index = index;
		choice->candidate.port = bpf_htons(
			features.port_count
				? ranges_nth(policy.lists.ports,
					     XNAT_MAX_PORT_RANGES, index)
				: choice->base + index * choice->step);
		if (!bpf_map_lookup_elem(&xnat_bindings, &choice->candidate))
			return;
	}
}

INLINE bool is_in_pool(__be32 addr)
{
	return ranges_contain(policy.lists.addresses,
			      features.lengths.addresses, bpf_ntohl(addr));
}

INLINE bool port_is_in_range(__be16 port)
{
	return !features.port_count ||
	       ranges_contain(policy.lists.ports, features.lengths.ports,
			      bpf_ntohs(port));
}

/* Whether an inbound flow of another host has this very tuple. */
INLINE bool tuple_is_taken(const struct xnat_key *key,
			   const struct xnat_key *sent)
{
	const struct xnat_key reply = key_reversed(sent);
	const struct xnat_half *half =
		bpf_map_lookup_elem(&xnat_halves, &reply);

	return half && (half->to.daddr ^ key->tuple.saddr) |
			       (half->to.dport ^ key->tuple.sport);
}

/* A host that is bound to a port keeps it, unless the very tuple is needed. */
INLINE bool port_is_reserved(const struct run *run, const struct xnat_key *key,
			     const struct port_choice *choice)
{
	const struct xnat_key *sent = &choice->sent;

	if (local_tuple_is_used(run, sent) || local_socket_state(run, sent) ||
	    tuple_is_taken(key, sent))
		return true;
	if (!(choice->bound && choice->candidate.port == choice->first) &&
	    local_port_is_used(run, sent))
		return true;
	return features.lengths.rules &&
	       rule_reserves(&policy, features.lengths.rules, sent->protocol,
			     sent->tuple.saddr, sent->tuple.sport,
			     rule_clock());
}

/* Starts with the endpoint's present port, or else its own number. */
INLINE void port_start(const struct run *run, const struct xnat_key *key,
		       struct port_choice *choice)
{
	const struct xnat_pair endpoint =
		moved_key(key, choice->sent.tuple.saddr);
	const __be16 *moved = bpf_map_lookup_elem(&xnat_moved, &endpoint);
	const struct xnat_ref *binding;

	choice->moved = moved;
	choice->first = moved ? *moved : key->tuple.sport;
	choice->candidate = (struct xnat_port){ endpoint.addr, choice->first,
						key->protocol, 0 };
	choice->index = port_random(run);
	binding = bpf_map_lookup_elem(&xnat_bindings, &choice->candidate);
	choice->bound = binding && binding->inside_addr == key->tuple.saddr &&
			binding->inside_port == key->tuple.sport;
	verifier_merge();
}

/* Two CPUs moved one endpoint at once: the loser joins the winner. */
INLINE bool port_join_winner(struct xnat_table *table,
			     const struct xnat_key *key,
			     struct xnat_tuple *sent)
{
	const struct xnat_pair endpoint = moved_key(key, sent->saddr);
	const __be16 *winner = bpf_map_lookup_elem(&xnat_moved, &endpoint);
	const __be16 ours = sent->sport;

	if (winner && *winner == ours)
		return true;
	binding_put(table, key, sent->saddr, ours);
	if (!winner)
		return false;
	sent->sport = *winner;
	return binding_get(table, key, sent->saddr, sent->sport);
}

/* Binds a port for the inside `key`, and puts it in `choice->sent`. */
INLINE enum xnat_outcome port_choose(const struct run *run,
				     struct xnat_table *table,
				     const struct xnat_key *key,
				     struct port_choice *choice)
{
	struct xnat_tuple *sent = &choice->sent.tuple;
	const __u32 *host_has = host_ports(key);
	const bool at_limit = host_has && *host_has >= features.host_ports;
	int round = 0;

	port_start(run, key, choice);
	if (at_limit && !choice->bound)
		return XNAT_DROP_HOST_LIMIT;
	for (;;) {
		sent->sport = choice->candidate.port;
		if ((round || port_is_in_range(sent->sport)) &&
		    !port_is_reserved(run, key, choice) &&
		    binding_get(table, key, sent->saddr, sent->sport))
			break;
		if (round == PORT_ROUNDS)
			return XNAT_DROP_NO_PORT;
		port_set_range(choice, bpf_ntohs(key->tuple.sport), !round++);
		port_search(choice);
	}

	verifier_merge();
	if (sent->sport == choice->first ||
	    !binding_move(key, sent->saddr, sent->sport,
			  choice->moved ? BPF_ANY : BPF_NOEXIST) ||
	    port_join_winner(table, key, sent))
		return XNAT_CONTINUE;
	return XNAT_DROP_NO_PORT;
}
