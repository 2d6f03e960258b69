/* SPDX-License-Identifier: GPL-2.0-only */
/* The one place that counts an outcome, and says what it does to a packet. */
#pragma once

#include "table/maps.h"

INLINE void count_at(const void *key, __u32 packets, __u32 bytes)
{
	struct xnat_count *total = bpf_map_lookup_elem(&xnat_counters, key);

	if (likely(total))
		count_add(total, (struct xnat_count){ packets, bytes });
}

INLINE void count(enum xnat_outcome outcome, __u32 packets, __u32 bytes)
{
	count_at(&(__u64){ outcome }, packets, bytes);
}

/* The same for the fast path. On i386 a key costs less here than on the stack. */
INLINE void count_offloaded(enum xnat_outcome by, __u32 bytes)
{
	count_at((const void *)&features.counter_keys[by], 1, bytes);
}

#define TC_ACTION_XDP TC_ACT_REDIRECT
#define TC_ACTION_TC TC_ACT_REDIRECT
#define TC_ACTION_DROPPED TC_ACT_SHOT
/* UNSPEC lets the owner's other filters run. */
#define TC_ACTION_KERNEL TC_ACT_UNSPEC
#define TC_ACTION_PASSED TC_ACT_UNSPEC

#define HAS_ACTION(constant, name, group, meaning) \
	| (__u64)(TC_ACTION_##group == action) << XNAT_##constant

INLINE bool has_action(enum xnat_outcome outcome, const int action)
{
	const __u64 mask = 0 XNAT_OUTCOMES(HAS_ACTION);
	/* A 64-bit shift would cost the board 30 instructions. */
	__u32 half = outcome < 32 ? (__u32)mask : (__u32)(mask >> 32);

	keep_in_register(half);
	return half >> outcome % 32 & 1;
}

INLINE int tc_action(enum xnat_outcome outcome)
{
	if (outcome == XNAT_UNWRAPPED)
		return TC_ACT_REDIRECT;
	/* A copy lives on. Given TC_ACT_STOLEN, tcx would let this one pass too. */
	if (outcome == XNAT_FRAGMENT_HELD || outcome == XNAT_FRAGMENT_REPLAYED)
		return TC_ACT_SHOT;
	if (has_action(outcome, TC_ACT_UNSPEC))
		return TC_ACT_UNSPEC;
	return has_action(outcome, TC_ACT_REDIRECT) ? TC_ACT_REDIRECT
						    : TC_ACT_SHOT;
}
