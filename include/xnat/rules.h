/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Port forwards and mappings, and the index that finds them. The loader has settled
 * which rule wins wherever two overlap, so a lookup is two binary searches: for the
 * address, protocol and port, and then for the remote host.
 */
#pragma once

#include <stddef.h>

#include <xnat/policy.h>

/* Lifetimes run on CLOCK_MONOTONIC's nanoseconds, shifted by this. */
#define XNAT_TICK_SHIFT 27
#define XNAT_NEVER 0x7fffffffU

/* Enough for 32,767 spans. */
#define XNAT_SEARCH_STEPS 15
#define XNAT_RULE_INDEX_FLAGS (BPF_F_INNER_MAP | BPF_F_MMAPABLE)

/* The keys of xnat_rules. A change stages its index, and then commits the settings. */
enum {
	XNAT_RULES_IN_FORCE,
	XNAT_RULES_STAGED,
	XNAT_RULE_INDEXES
};

/* Ports are in the host's byte order here. 0 is any protocol. */
struct xnat_rule {
	__be32 outside; /* 0 for every address that the hosts share */
	__be32 inside;
	struct xnat_prefix remote;
	__u32 expires;
	__u16 first;
	__u16 last;
	__u16 inside_first;
	__u8 protocol;
	enum xnat_origin origin;
};
XNAT_ASSERT_SIZE(struct xnat_rule, 28);

/* Consecutive entries of the index. */
struct xnat_slice {
	__u32 start;
	__u32 count;
};

/* A range of rule_point()s, or else a range of remote addresses. */
struct xnat_span {
	__u64 first;
	__u64 last;
	struct xnat_slice remotes; /* of a range of ports */
	/* Of a range of remotes: the rule that wins, and the best with no lifetime, or 0. */
	__u32 rule;
	__u32 fallback;
};

struct xnat_rule_header {
	struct xnat_slice rules; /* in the order given */
	struct xnat_slice inbound; /* by outside endpoint */
	struct xnat_slice outbound; /* by inside endpoint */
	__u8 timed; /* some rule has a lifetime */
	__u8 has_addresses; /* some rule names an outside address */
};

#define XNAT_PORTS_PER_ENTRY 256
/* The header comes first, and then a bit for each forwarded port of the shared addresses. */
#define XNAT_FIRST_RULE (1 + 2 * 65536 / XNAT_PORTS_PER_ENTRY)

union xnat_rule_entry {
	struct xnat_rule_header header;
	__u8 forwarded[XNAT_PORTS_PER_ENTRY / 8];
	struct {
		struct xnat_rule rule;
		__u32 deadline; /* `expires` in seconds since boot, or 0 */
	};
	struct xnat_span span;
};
XNAT_ASSERT_SIZE(union xnat_rule_entry, 32);

/* An endpoint, and the kind of rule that gave it. */
struct xnat_target {
	__be32 addr;
	__be16 port;
	enum xnat_origin origin;
	__u8 pad;
};

/* `index` is a map to the datapath, and an array to the loader. */
#ifdef __bpf__
XNAT_INLINE void *map_at(void *map, __u32 key);
#endif
XNAT_INLINE const union xnat_rule_entry *rule_entry(const void *index, __u32 at)
{
#ifdef __bpf__
	return map_at((void *)index, at);
#else
	return (const union xnat_rule_entry *)index + at;
#endif
}

XNAT_INLINE __u64 rule_point(__be32 addr, __u8 protocol, __u16 port)
{
	return (__u64)addr << 24 | (__u32)protocol << 16 | port;
}

/* For TCP or UDP. */
XNAT_INLINE __u32 forwarded_entry(__u8 protocol, __u16 port)
{
	return 1 +
	       ((__u32)(protocol >> 4 & 1) << 16 | port) / XNAT_PORTS_PER_ENTRY;
}

/* It halves by arithmetic, since a branch would multiply the verifier's walk. */
XNAT_INLINE const struct xnat_span *
span_find(const void *index, struct xnat_slice within, __u64 point)
{
	const union xnat_rule_entry *entry;

	for (int i = 0; i < XNAT_SEARCH_STEPS && within.count > 1; i++) {
		const __u32 half = within.count / 2;
		__s64 beyond;

		entry = rule_entry(index, within.start + half);
		if (!entry)
			return NULL;
		beyond = (__s64)(point - entry->span.first) >> 63;
		__asm__ volatile("" : "+r"(beyond));
		within.start += half & ~(__u32)beyond;
		within.count -= half;
	}
	entry = within.count ? rule_entry(index, within.start) : NULL;
	return entry && point - entry->span.first <=
				       entry->span.last - entry->span.first
		       ? &entry->span
		       : NULL;
}

XNAT_INLINE const struct xnat_rule *rule_find(const void *index,
					      struct xnat_slice within,
					      __u64 point, __be32 remote,
					      __u32 now)
{
	const struct xnat_span *span = span_find(index, within, point);
	const union xnat_rule_entry *entry;

	if (span)
		span = span_find(index, span->remotes, bpf_ntohl(remote));
	entry = span ? rule_entry(index, span->rule) : NULL;
	if (entry && (__s32)(entry->rule.expires - now) < 0)
		entry = span->fallback ? rule_entry(index, span->fallback)
				       : NULL;
	return entry ? &entry->rule : NULL;
}

/* Puts the rule for packets to `addr` in `target`, unless that has a better one. */
XNAT_INLINE void rule_try_inbound(const void *index, const struct xnat_key *key,
				  __be32 addr, __u32 now,
				  struct xnat_target *target)
{
	const union xnat_rule_entry *first = rule_entry(index, 0);
	const __u16 port = bpf_ntohs(key->tuple.dport);
	const struct xnat_rule *rule =
		first ? rule_find(index, first->header.inbound,
				  rule_point(addr, key->protocol, port),
				  key->tuple.saddr, now)
		      : NULL;

	if (!rule || (__u8)(target->origin - 1) < rule->origin)
		return;
	target->addr = rule->inside;
	target->port =
		bpf_htons((__u16)(port - rule->first + rule->inside_first));
	target->origin = rule->origin;
}

/*
 * Where a new flow from outside goes. `shared`: hosts share its destination. The
 * caller sets the target's origin to XNAT_OUTBOUND, which stays if no rule applies.
 */
XNAT_INLINE void rule_find_inbound(const void *index,
				   const struct xnat_key *key, bool shared,
				   __u32 now, struct xnat_target *target)
{
	if (!key->tuple.daddr)
		return;
	if (shared)
		rule_try_inbound(index, key, 0, now, target);
	rule_try_inbound(index, key, key->tuple.daddr, now, target);
}

/* The outside endpoint that a rule gives an inside one. Address 0 is the default. */
XNAT_INLINE bool rule_find_outbound(const void *index,
				    const struct xnat_key *key, __u32 now,
				    struct xnat_target *target)
{
	const union xnat_rule_entry *first = rule_entry(index, 0);
	const __u16 port = bpf_ntohs(key->tuple.sport);
	const struct xnat_rule *rule =
		first ? rule_find(index, first->header.outbound,
				  rule_point(key->tuple.saddr, key->protocol,
					     port),
				  key->tuple.daddr, now)
		      : NULL;

	if (!rule)
		return false;
	target->addr = rule->outside;
	target->port =
		bpf_htons((__u16)(port - rule->inside_first + rule->first));
	target->origin = rule->origin;
	return true;
}
