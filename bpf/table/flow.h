/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding a flow, and reading it. None of this takes a lock. */
#pragma once

#include "table/chain.h"

/* A flow, and the half of the direction that a packet goes in. */
struct flow_ref {
	struct xnat_half *half;
	struct xnat_flow *flow;
};

INLINE struct xnat_bucket *bucket_at(__be32 saddr, __be32 daddr, __u32 ports)
{
	const __u32 shift = features.hot_shift;
	const __u32 hash = tuple_hash(features.seed, saddr, daddr, ports);
	struct xnat_bucket *bucket;
	__u32 offset;

	if (shift)
		return map_at(&xnat_hot, hash >> shift);
	offset = hash >> XNAT_SMALL_HOT_SHIFT;
	/* Or the compiler would multiply in 64 bits. */
	keep_in_register(offset);
	offset *= sizeof(*bucket);
	bucket = (void *)xnat_small_hot + offset;
	/* Spares the caller's test, which is for the map. */
	assume(bucket);
	return bucket;
}

/* As key_hashed_ports() has it. */
INLINE struct xnat_bucket *bucket_of(const struct key_words *key)
{
	return bucket_at(key->saddr, key->daddr,
			 key->ports ?: key->kind & 0xff);
}

INLINE struct xnat_half *half_at(__u32 slot, __u32 side)
{
	return map_at(&xnat_halves, half_index(slot, side));
}

INLINE __u32 half_id(const struct xnat_half *half)
{
	return half->flow | (__u32)half->side << 31;
}

INLINE struct xnat_half *half_find_in(const struct xnat_bucket *bucket,
				      const struct key_words *key)
{
	__u32 at = ONCE(bucket->head);

	for (int i = 0; i < XNAT_MAX_CHAIN && at; i++) {
		struct xnat_half *half = map_at(&xnat_halves, at);

		if (!half || likely(words_equal(words_of(&half->key), key)))
			return half;
		at = ONCE(half->next);
	}
	return NULL;
}

INLINE struct xnat_half *half_find(const struct key_words *key)
{
	const struct xnat_bucket *bucket = bucket_of(key);

	return bucket ? half_find_in(bucket, key) : NULL;
}

INLINE struct xnat_flow_end *flow_end(struct xnat_flow *flow, __u32 side)
{
	return &flow->end[side_index(side)];
}

INLINE struct xnat_flow_end *sender_end(const struct flow_ref *ref)
{
	return flow_end(ref->flow, ref->half->side);
}

INLINE struct xnat_flow_end *receiver_end(const struct flow_ref *ref)
{
	return flow_end(ref->flow, ref->half->side ^ 1);
}

INLINE enum xnat_recheck *sender_recheck(const struct flow_ref *ref)
{
	return &ref->flow->recheck[side_index(ref->half->side)];
}

INLINE bool flow_ref_init(struct flow_ref *ref, struct xnat_half *half)
{
	ref->half = half;
	ref->flow = map_at(&xnat_flows, half->flow);
	return ref->flow;
}

/* Finds a flow in any state. */
INLINE bool flow_find(struct flow_ref *ref, const struct xnat_key *key)
{
	struct xnat_half *half = half_find(words_of(key));

	return half && flow_ref_init(ref, half);
}

INLINE const struct xnat_addresses6 *flow_addresses6(const struct flow_ref *ref)
{
	return map_at(&xnat_flows6, ref->half->flow);
}

/* A key has only a hash of IPv6 addresses, so a match must be checked. */
INLINE bool flow_has_addresses6(const struct flow_ref *ref,
				const struct xnat_addresses6 *packet)
{
	const struct xnat_addresses6 *known = flow_addresses6(ref);

	return known && addresses6_match(packet, known, ref->half->side);
}

INLINE bool flow_is_live(const struct run *run, const struct xnat_flow *flow)
{
	return flow->state > XNAT_DEAD &&
	       !flow_has_expired(flow, config.lifetime, run->now);
}

INLINE bool flow_find_live(struct flow_ref *ref, const struct run *run,
			   const struct xnat_key *key)
{
	return flow_find(ref, key) && flow_is_live(run, ref->flow);
}

/* Whether a new flow that needs its slot or its tuple may have it. */
INLINE bool flow_gives_way(const struct run *run, const struct xnat_flow *flow)
{
	return flow->state <= XNAT_FINISHED ||
	       flow_went_unanswered(flow, config.second, run->now) ||
	       flow_has_expired(flow, config.lifetime, run->now);
}

/* Whether the rule that let it in may have expired, which only TC checks. */
INLINE bool flow_rule_may_expire(const struct xnat_flow *flow)
{
	const struct xnat_rule_header *rules =
		flow->origin == XNAT_FORWARD ? rules_header() : NULL;

	return rules && rules->timed;
}

/* With neither a rule nor a pool, a fixed address is that of a WAN's other subnet. */
INLINE bool flow_fits_wan(const struct xnat_flow *flow,
			  const struct xnat_link *wan)
{
	return (flow->flags & XNAT_FIXED_ADDR &&
		(features.address_count | flow->origin | wan->has_subnets)) ||
	       wan->addr == flow->key[XNAT_OUTSIDE].tuple.daddr;
}

INLINE void nexthop_invalidate(struct xnat_nexthop *nexthop)
{
	ONCE(nexthop->ingress) = 0;
}

INLINE struct xnat_half *other_half(const struct flow_ref *ref)
{
	return half_at(ref->half->flow, !ref->half->side);
}

INLINE void flow_invalidate_nexthops(const struct flow_ref *ref)
{
	struct xnat_half *other = other_half(ref);

	nexthop_invalidate(&ref->half->nexthop);
	if (other)
		nexthop_invalidate(&other->nexthop);
}

INLINE void half_count(struct xnat_half *half, __u32 packets, __u32 bytes)
{
	half->packets += packets;
	half->bytes += bytes;
}
