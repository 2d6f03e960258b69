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
	count_at(&(__u32){ outcome }, packets, bytes);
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

INLINE int tc_action(enum xnat_outcome outcome)
{
#define X(constant, name, group, meaning) \
	| (__u64)(TC_ACTION_##group == WANTED) << XNAT_##constant
#define WANTED TC_ACT_REDIRECT
	const __u64 redirected = 0 XNAT_OUTCOMES(X);
#undef WANTED
#define WANTED TC_ACT_UNSPEC
	const __u64 passed = 0 XNAT_OUTCOMES(X);
#undef WANTED
#undef X

	if (outcome == XNAT_UNWRAPPED)
		return TC_ACT_REDIRECT;
	if (outcome == XNAT_FRAGMENT_HELD || outcome == XNAT_FRAGMENT_REPLAYED)
		return TC_ACT_STOLEN;
	if (redirected >> outcome & 1)
		return TC_ACT_REDIRECT;
	return passed >> outcome & 1 ? TC_ACT_UNSPEC : TC_ACT_SHOT;
}
