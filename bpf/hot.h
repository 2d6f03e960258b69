/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Hot places. A hash lookup is a third of what a packet costs the board's
 * program, and two cache misses on a server, so a busy half also lies where its
 * key points.
 *
 * A new flow takes an empty place at once, under the table's lock. An
 * established one takes no lock: it leaves a claim on an idle place, and moves
 * in at a later lease if the claim is still its own. By then every program that
 * made a rival claim, or held the former half, has ended.
 */
#pragma once

#include "route.h"

/* The same key, as four words. */
struct key_words {
	__u32 saddr, daddr, ports, kind;
};

#define HOT_IN_USE bpf_htonl(1)
/* A place is idle after this many leases with no renewal. */
#define HOT_IDLE_LEASES 4

INLINE struct key_words *words_of(const struct xnat_key *key)
{
	return (struct key_words *)key;
}

INLINE __u32 half_name(const struct xnat_half *half)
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
	/* Or the compiler would multiply in 64 bits. */
	offset = hash >> XNAT_SMALL_HOT_SHIFT;
	barrier_var(offset);
	offset *= sizeof(struct xnat_hot);
	hot = (void *)xnat_small_hot + offset;
	/* Spares the caller's test, which is for the map. */
	__builtin_assume(hot);
	return hot;
}

INLINE struct xnat_hot *hot_place(const struct key_words *key)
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
	struct xnat_hot *hot = hot_place(key);
	struct key_words copy;

	if (likely(hot && hot_has_key(hot, key, HOT_IN_USE)))
		return &hot->half;
	/* Only this way needs the key in memory. */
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
	barrier();
	ONCE(hot->key.pad) = 1;
	hot->claim = 0;
}

/* For a half that the kernel has just agreed to. */
INLINE void hot_take_if_empty(const struct run *run, const struct xnat_key *key,
			      const struct xnat_half *half)
{
	struct xnat_hot *hot = hot_place(words_of(key));
	struct xnat_table *table = table_find();

	if (!hot || !table || hot->key.pad)
		return;
	bpf_spin_lock(&table->lock);
	if (!(words_of(&hot->key)->kind | hot->claim))
		hot_fill(hot, words_of(key), half, run->now);
	bpf_spin_unlock(&table->lock);
}

INLINE void hot_hand_back_counts(const struct xnat_hot *hot)
{
	struct xnat_half *former = bpf_map_lookup_elem(&xnat_halves, &hot->key);

	if (former) {
		former->packets += hot->half.packets;
		former->bytes += hot->half.bytes;
	}
}

/* At each lease of a half. `half` may be the one in the place already. */
INLINE void hot_pursue(const struct run *run, const struct xnat_key *key,
		       const struct xnat_half *half)
{
	const __u32 idle = HOT_IDLE_LEASES * run->config->nexthop_lifetime;
	const __u32 claim = 1 + half_name(half);
	struct xnat_hot *hot = hot_place(words_of(key));

	if (!hot)
		return;
	if (hot->key.pad
		    ? !older_than(hot->half.nexthop.expires, idle, run->now)
		    : hot->claim && !older_than(hot->claimed, idle, run->now)) {
		const __u32 waited = run->now - hot->claimed;

		/* Not so late that another could be making a new claim. */
		if (hot->key.pad || hot->claim != claim ||
		    waited <= run->config->grace_period ||
		    waited >= idle - run->config->grace_period)
			return;
		hot_hand_back_counts(hot);
		hot_fill(hot, words_of(key), half, run->now);
		return;
	}
	hot->claimed = run->now;
	ONCE(hot->claim) = claim;
	ONCE(hot->key.pad) = 0;
}

/* Both copies, as the one in the hash takes over whenever a claim is made. */
INLINE void half_revoke(const struct xnat_key *key)
{
	struct xnat_half *half = bpf_map_lookup_elem(&xnat_halves, key);
	struct xnat_hot *hot = hot_place(words_of(key));

	if (half)
		hop_revoke(&half->nexthop);
	if (hot && hot_has_key(hot, words_of(key), HOT_IN_USE))
		hop_revoke(&hot->half.nexthop);
}

INLINE void half_delete(const struct xnat_key *key)
{
	struct xnat_hot *hot = hot_place(words_of(key));

	if (hot && hot_has_key(hot, words_of(key), hot->key.pad * HOT_IN_USE))
		ONCE(words_of(&hot->key)->kind) = 0;
	bpf_map_delete_elem(&xnat_halves, key);
}
