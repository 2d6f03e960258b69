/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The chains that halves and bindings are found by. Readers take no lock. A writer
 * cannot look anything up under the lock, so it walks the chain first, and then
 * checks under the lock that the bucket's version has not changed.
 */
#pragma once

#include "table/maps.h"

/* A bucket, as it was before a walk. */
struct chain {
	struct xnat_bucket *bucket;
	__u32 version;
};

INLINE struct chain chain_begin(struct xnat_bucket *bucket)
{
	const struct chain chain = { bucket, ONCE(bucket->version) };

	order_loads();
	return chain;
}

/* The rest need the lock. */
INLINE bool chain_is_unchanged(const struct chain *chain)
{
	return chain->bucket->version == chain->version;
}

/* For two more, since both halves of a flow may have one bucket. */
INLINE bool chain_has_room(const struct chain *chain)
{
	return chain->bucket->length <= XNAT_MAX_CHAIN - XNAT_SIDES;
}

/* `next` is the link of the entry at `index`, which is complete. */
INLINE void chain_insert(struct xnat_bucket *bucket, __u32 index, __u32 *next)
{
	*next = bucket->head;
	order_stores();
	ONCE(bucket->head) = index;
	order_stores();
	bucket->length++;
	ONCE(bucket->version) = bucket->version + 1;
}

/*
 * `previous` is the link of the entry before it, if there is one. The entry keeps
 * its own link, for any reader that is still on it.
 */
INLINE void chain_remove(struct xnat_bucket *bucket, __u32 index,
			 __u32 *previous, __u32 next)
{
	if (bucket->head == index)
		ONCE(bucket->head) = next;
	else
		ONCE(*previous) = next;
	order_stores();
	bucket->length--;
	ONCE(bucket->version) = bucket->version + 1;
}

/*
 * Returns the entry before `index`. For the head that is entry 0, which is never
 * written. NULL means that the chain does not have `index`.
 */
INLINE void *chain_find_previous(void *map, const __u32 link_offset,
				 const struct xnat_bucket *bucket, __u32 index)
{
	const __u32 *link = &bucket->head;

	if (likely(ONCE(*link) == index))
		return map_at(map, 0);
	for (int i = 0; i < XNAT_MAX_CHAIN; i++) {
		void *entry = bpf_map_lookup_elem(map, link);

		if (!entry || ONCE(WORD(entry + link_offset)) == index)
			return entry;
		link = entry + link_offset;
	}
	return NULL;
}
