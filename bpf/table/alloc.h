/* SPDX-License-Identifier: GPL-2.0-only */
/* Handing out slots and bindings, and taking them back. */
#pragma once

#include "table/maps.h"

/* Each of these returns 0 if there is none. */
INLINE __u32 take_unused(__u32 *high_water)
{
	__u32 index = 0;
	struct bpf_spin_lock *lock;

	lock = table_lock();
	if (*high_water < table.slots)
		index = (*high_water)++;
	table_unlock(lock);
	return index;
}

/*
 * A slot is reused only after the grace period, so that a pointer which another CPU
 * still holds never comes to mean another host's flow.
 */
INLINE __u32 slot_alloc(const struct run *run)
{
	struct xnat_free_slot slot;

	if (table.used + 1 < table.high_water &&
	    !bpf_map_peek_elem(&xnat_free, &slot) &&
	    older_than(slot.since, config.grace_period, run->now) &&
	    !bpf_map_pop_elem(&xnat_free, &slot)) {
		if (older_than(slot.since, config.grace_period, run->now))
			return slot.index;
		/* Another CPU took the one that was seen. */
		bpf_map_push_elem(&xnat_free, &slot, 0);
	}
	return take_unused(&table.high_water);
}

INLINE void slot_free(const struct run *run, __u32 index)
{
	bpf_map_push_elem(&xnat_free,
			  &(struct xnat_free_slot){ index, run->now }, 0);
}

/* Bindings need no grace period: whoever acts on one checks it again first. */
INLINE __u32 binding_alloc(void)
{
	__u64 index = 0;

	return bpf_map_pop_elem(&xnat_unbound, &index)
		       ? take_unused(&table.bindings_high_water)
		       : index;
}

INLINE void binding_free(__u64 index)
{
	bpf_map_push_elem(&xnat_unbound, &index, 0);
}
