/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The hot cache: a direct-mapped copy of the busy halves. A hash lookup would be a
 * third of what a packet costs the board's program, and two cache misses on a
 * server.
 *
 * A new flow takes an empty slot at once, under the table's lock. An established
 * flow takes no lock. It leaves a claim on an idle slot, and moves in at a later
 * refresh of its next hop if the claim is still its own. By then every program has
 * ended that made a rival claim or used the former half.
 */
#pragma once

#include "table/maps.h"

#define HOT_IN_USE bpf_htonl(1)
/* A slot is idle after so many next-hop lifetimes with no refresh. */
#define HOT_IDLE_LIFETIMES 4

INLINE __u32 half_id(const struct xnat_half *half)
{
	return half->flow | (__u32)half->side << 31;
}

INLINE struct xnat_hot *hot_at(__be32 saddr, __be32 daddr, __u32 ports)
{
	const __u32 shift = features.hot_shift;
	const __u32 hash = hot_hash(saddr, daddr, ports);
	struct xnat_hot *hot;
	__u32 offset;

	if (shift)
		return map_at(&xnat_hot, hash >> shift);
	offset = hash >> XNAT_SMALL_HOT_SHIFT;
	/* Or the compiler would multiply in 64 bits. */
	keep_in_register(offset);
	offset *= sizeof(struct xnat_hot);
	hot = (void *)xnat_small_hot + offset;
	/* Spares the caller's test, which is for the map. */
	__builtin_assume(hot);
	return hot;
}

INLINE struct xnat_hot *hot_slot(const struct key_words *key)
{
	return hot_at(key->saddr, key->daddr, key->ports);
}

INLINE bool hot_has_key(const struct xnat_hot *hot, const struct key_words *key,
			__u32 state)
{
	const struct key_words *own = words_of(&hot->key);

	return own->kind == (key->kind | state) && own->ports == key->ports &&
	       own->saddr == key->saddr && own->daddr == key->daddr;
}

INLINE struct xnat_half *half_find(const struct key_words *key)
{
	struct xnat_hot *hot = hot_slot(key);
	struct key_words copy;

	if (likely(hot && hot_has_key(hot, key, HOT_IN_USE)))
		return &hot->half;
	/* Only the hash lookup needs the key in memory. */
	copy = *key;
	return bpf_map_lookup_elem(&xnat_halves, &copy);
}

INLINE void hot_fill(struct xnat_hot *hot, const struct key_words *key,
		     const struct xnat_half *half, __u32 now)
{
	hot->half = *half;
	hot->half.nexthop.ingress = 0;
	hot->half.nexthop.expires = now;
	hot->half.packets = hot->half.bytes = 0;
	*words_of(&hot->key) = *key;
	order_stores();
	ONCE(hot->key.pad) = 1;
	hot->claim = 0;
}

/* For a half that has just been offloaded. */
INLINE void hot_take_if_empty(const struct run *run, const struct xnat_key *key,
			      const struct xnat_half *half)
{
	struct xnat_hot *hot = hot_slot(words_of(key));
	struct xnat_table *table = table_find();

	if (!hot || !table || hot->key.pad)
		return;
	bpf_spin_lock(&table->lock);
	if (!(words_of(&hot->key)->kind | hot->claim))
		hot_fill(hot, words_of(key), half, run->now);
	bpf_spin_unlock(&table->lock);
}

/* To the half in the hash map, whose counts add up with the hot cache's. */
INLINE void half_count(const struct xnat_key *key, __u64 packets, __u64 bytes)
{
	struct xnat_half *half = bpf_map_lookup_elem(&xnat_halves, key);

	if (half) {
		half->packets += packets;
		half->bytes += bytes;
	}
}

/* Called when a half's next hop is refreshed. `half` may be in the slot already. */
INLINE void hot_promote(const struct run *run, const struct xnat_key *key,
			const struct xnat_half *half)
{
	const __u32 idle = HOT_IDLE_LIFETIMES * run->config->nexthop_lifetime;
	const __u32 claim = 1 + half_id(half);
	struct xnat_hot *hot = hot_slot(words_of(key));

	if (!hot)
		return;
	if (hot->key.pad
		    ? !older_than(hot->half.nexthop.expires, idle, run->now)
		    : hot->claim && !older_than(hot->claimed, idle, run->now)) {
		const __u32 waited = run->now - hot->claimed;

		/* Moves in after the grace period, and before the claim could lapse. */
		if (hot->key.pad || hot->claim != claim ||
		    waited <= run->config->grace_period ||
		    waited >= idle - run->config->grace_period)
			return;
		half_count(&hot->key, hot->half.packets, hot->half.bytes);
		hot_fill(hot, words_of(key), half, run->now);
		return;
	}
	hot->claimed = run->now;
	ONCE(hot->claim) = claim;
	ONCE(hot->key.pad) = 0;
}

INLINE void nexthop_invalidate(struct xnat_nexthop *nexthop)
{
	ONCE(nexthop->ingress) = 0;
}

/* Both copies, since the one in the hash takes over whenever a claim is made. */
INLINE void half_invalidate(const struct xnat_key *key)
{
	struct xnat_half *half = bpf_map_lookup_elem(&xnat_halves, key);
	struct xnat_hot *hot = hot_slot(words_of(key));

	if (half)
		nexthop_invalidate(&half->nexthop);
	if (hot && hot_has_key(hot, words_of(key), HOT_IN_USE))
		nexthop_invalidate(&hot->half.nexthop);
}

INLINE void half_delete(const struct xnat_key *key)
{
	struct xnat_hot *hot = hot_slot(words_of(key));

	if (hot && hot_has_key(hot, words_of(key), hot->key.pad * HOT_IN_USE))
		ONCE(words_of(&hot->key)->kind) = 0;
	bpf_map_delete_elem(&xnat_halves, key);
}
