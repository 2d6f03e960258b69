/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The layout of the flow table. Flows, halves and bindings lie in arrays, and refer
 * to each other by index. Index 0 is never used, and stands for none.
 */
#pragma once

#include <xnat/protocols.h>

/* Slots beyond max-flows, so that a full table never refuses the router. */
#define XNAT_ROUTER_SLOTS 32
/* Even in a full table, random keys make so long a chain once in a billion buckets. */
#define XNAT_MAX_CHAIN 12

/* Long enough for a handshake with a SYN lost. */
#define XNAT_OPENING_SECONDS 3
#define XNAT_DNS_PORT 53
/* A resolver asks for two types, and may ask again. More makes an ordinary flow. */
#define XNAT_DNS_MAX_QUERIES 4

/* A small machine keeps its buckets in the programs' own data. */
#define XNAT_SMALL_HOT_SHIFT 17
#define XNAT_SMALL_HOT (1 << (32 - XNAT_SMALL_HOT_SHIFT))

struct xnat_bucket {
	__u32 head;
	__u16 version; /* changes with the chain */
	__u16 length;
};
XNAT_ASSERT_SIZE(struct xnat_bucket, 8);

struct xnat_free_slot {
	__u32 index;
	__u32 since;
};

/* An outside port. */
struct xnat_port {
	__be32 addr;
	__be16 port;
	__u8 protocol;
	__u8 pad;
};
XNAT_ASSERT_SIZE(struct xnat_port, 8);

/*
 * Ties an outside port to one inside endpoint (RFC 4787 REQ-1). It lasts while any
 * flow has the port. If ports run short it may pass to another endpoint sooner.
 */
struct xnat_binding {
	struct xnat_port port;
	__u32 next; /* in its bucket's chain, or 0 */
	__be32 inside_addr;
	__be16 inside_port;
	bool is_netfilters; /* whose rules say who may send to it */
	__u8 pad;
	__u32 refcount;
	__u32 active; /* those of its flows that are opening or established */
	__u32 established;
	__u32 opened; /* when a flow of its that is opening last sent */
	__u32 expires; /* when its last flow will have expired; 0 if not kept */
};
XNAT_ASSERT_SIZE(struct xnat_binding, 40);

/*
 * A port and another address: an inside endpoint and the outside address on
 * which it has moved to another port, or an outside port and a remote host
 * that may send to it.
 */
struct xnat_pair {
	struct xnat_port port;
	__be32 addr;
};
XNAT_ASSERT_SIZE(struct xnat_pair, 12);

/* It repeats its key, since a pointer to an element of a hash may outlast it. */
struct xnat_permit {
	struct xnat_pair pair;
	__be32 inside_addr; /* that sent to the remote host */
	__u32 refcount;
	__u32 expires;
};
XNAT_ASSERT_SIZE(struct xnat_permit, 24);

struct xnat_host {
	__be32 addr; /* 0 once it is being deleted */
	__u32 refcount;
	__u32 active;
	__u32 outbound; /* those of the active flows that it opened itself */
	__be32 outside_addr; /* its own of a pool, or 0 */
	__u32 has_moved; /* xnat_moved may have an endpoint of its */
	__u32 ports[3]; /* its bindings, by each protocol's timer */
	__u32 pad;
};
XNAT_ASSERT_SIZE(struct xnat_host, 40);

struct xnat_table {
	__u32 seed; /* keys the hash; odd */
	__u32 max_flows;
	__u32 used;
	__u32 high_water; /* slots from here on have never been used */
	__u32 bindings_high_water;
	__u32 slots; /* the size of xnat_flows and of xnat_bindings */
	__u32 active;
	__u32 gc_cursor; /* the last slot scanned */
	__u32 gc_misses; /* slots scanned in vain since `gc_lap_start` */
	__u32 gc_lap_start;
	__u32 has_permits; /* xnat_permits is kept, for address filtering */
	__u32 next_id; /* for fragments that leave translated */
	__u32 next_held;
	__u32 held_slots; /* the size of xnat_held */
};
XNAT_ASSERT_SIZE(struct xnat_table, 56);

XNAT_INLINE __u32 half_index(__u32 slot, __u32 side)
{
	return XNAT_SIDES * slot + side;
}

XNAT_INLINE __u32 hash_mix(__u32 hash, __u32 word, __u32 factor)
{
	return ((hash ^ hash >> 15) + word) * factor;
}

/*
 * Its high bits choose a half's bucket. With a known last factor, destinations could be
 * chosen to collide whatever the seed.
 */
XNAT_INLINE __u32 tuple_hash(__u32 seed, __be32 saddr, __be32 daddr,
			     __u32 ports)
{
	return hash_mix(hash_mix(ports * seed, saddr, 0xc2b2ae35U), daddr,
			seed);
}

/* A key with no ports is told apart by its protocol. */
XNAT_INLINE __u32 key_hashed_ports(const struct xnat_key *key)
{
	return key_ports(key) ?: key->protocol;
}

/* The ports of one address and protocol have consecutive buckets, from this one on. */
XNAT_INLINE __u32 ports_offset(__u32 seed, __be32 addr, __u8 protocol)
{
	return hash_mix((seed + addr) * 0x85ebca6bU, protocol, 0x9e3779b1U) >>
	       8;
}

XNAT_INLINE bool flow_is_dns(const struct xnat_flow *flow)
{
	const struct xnat_key *first = flow->originator
					       ? &flow->key[XNAT_OUTSIDE]
					       : &flow->key[XNAT_INSIDE];

	return first->protocol == IPPROTO_UDP &&
	       first->tuple.dport == bpf_htons(XNAT_DNS_PORT);
}

XNAT_INLINE enum xnat_flow_state dns_state(__u32 queries, __u32 answers)
{
	if (!answers)
		return XNAT_OPENING;
	if (queries > XNAT_DNS_MAX_QUERIES || answers > XNAT_DNS_MAX_QUERIES)
		return XNAT_ESTABLISHED;
	return answers < queries ? XNAT_OPENING : XNAT_FINISHED;
}

/* RFC 7857 section 2. A connection that is half closed is still established. */
XNAT_INLINE bool tcp_is_established(const struct xnat_flow *flow)
{
	const struct xnat_flow_end *end = flow->end;

	return flow->originator
		       ? end[XNAT_OUTSIDE].acked & end[XNAT_INSIDE].has_sent
		       : end[XNAT_INSIDE].acked & end[XNAT_OUTSIDE].has_sent;
}

/* The state that a live flow's packets have earned it, unless it is DNS. */
XNAT_INLINE enum xnat_flow_state flow_earned_state(const struct xnat_flow *flow)
{
	if (flow->timer == XNAT_TIMER_CLOSED)
		return XNAT_FINISHED;
	return (flow->key[XNAT_INSIDE].protocol == IPPROTO_TCP
			? tcp_is_established(flow)
			: flow->end[XNAT_INSIDE].has_sent &
				  flow->end[XNAT_OUTSIDE].has_sent)
		       ? XNAT_ESTABLISHED
		       : XNAT_OPENING;
}

/* The kernel has forwarded a packet in each direction, or the flow is trusted. */
XNAT_INLINE bool flow_is_offloaded(const struct xnat_flow *flow)
{
	return flow->end[XNAT_INSIDE].ifindex &&
	       flow->end[XNAT_OUTSIDE].ifindex;
}

XNAT_INLINE bool flow_went_unanswered(const struct xnat_flow *flow,
				      __u32 second, __u32 now)
{
	return flow->state == XNAT_OPENING &&
	       older_than(flow->seen, XNAT_OPENING_SECONDS * second, now);
}

XNAT_INLINE bool flow_has_expired(const struct xnat_flow *flow,
				  const __u32 lifetime[XNAT_TIMERS], __u32 now)
{
	return older_than(flow->seen, lifetime[flow->timer % XNAT_TIMERS], now);
}
