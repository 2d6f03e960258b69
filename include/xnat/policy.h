/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The owner's lists, and matching against them: the datapath asks about new
 * flows, and the loader about the flows that a change of settings concerns.
 *
 * A list's length is fixed when a program is loaded, so the verifier walks
 * only the entries that exist. It walks each once for every branch in a loop,
 * which is why a mismatch is gathered by arithmetic and tested once.
 */
#pragma once

#include <xnat/protocols.h>

#define XNAT_MAX_RULES 257
#define XNAT_MAX_ADDRESS_RANGES 16
#define XNAT_MAX_PORT_RANGES 64
#define XNAT_MAX_PREFIXES 32
#define XNAT_MAX_MATCHES 32

/* Lifetimes run on CLOCK_MONOTONIC's nanoseconds, shifted by this. */
#define XNAT_TICK_SHIFT 27
#define XNAT_NEVER 0x7fffffffU

struct xnat_prefix {
	__be32 addr;
	__be32 mask;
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

/* Fields that are not asked about match everything. */
struct xnat_match {
	struct xnat_prefix host;
	__u32 mark;
	__u32 mark_mask;
	__u16 first;
	__u16 last;
	__u8 protocol;
	__u8 pad[3];
};
XNAT_ASSERT_SIZE(struct xnat_match, 24);

/* A run of addresses or ports, in the host's byte order. */
struct xnat_range {
	__u32 first;
	__u32 last;
	__u32 before; /* how many the earlier ranges hold */
};

struct xnat_lists {
	struct xnat_range addresses[XNAT_MAX_ADDRESS_RANGES];
	struct xnat_range ports[XNAT_MAX_PORT_RANGES];
	struct xnat_prefix nat_from[XNAT_MAX_PREFIXES];
	struct xnat_prefix no_nat_to[XNAT_MAX_PREFIXES];
	struct xnat_match allow_in[XNAT_MAX_MATCHES];
	struct xnat_match keep[XNAT_MAX_MATCHES];
};

struct xnat_policy {
	/* In the order of their origins. */
	struct xnat_rule rules[XNAT_MAX_RULES];
	struct xnat_lists lists;
};
XNAT_ASSERT_SIZE(struct xnat_policy, 10204);

/* The length of each list. */
struct xnat_lengths {
	__u32 rules;
	__u32 addresses;
	__u32 ports;
	__u32 nat_from;
	__u32 no_nat_to;
	__u32 allow_in;
	__u32 keep;
};

/* An endpoint, and the kind of rule that gave it. */
struct xnat_target {
	__be32 addr;
	__be16 port;
	enum xnat_origin origin;
	__u8 pad;
};

/* These are 0 for a match. */
XNAT_INLINE __u32 prefix_mismatch(const struct xnat_prefix *prefix, __be32 addr)
{
	return (addr ^ prefix->addr) & prefix->mask;
}

XNAT_INLINE __u32 range_mismatch(__u64 first, __u64 last, __u64 value)
{
	return (__u32)(((value - first) | (last - value)) >> 32);
}

XNAT_INLINE __u32 protocol_mismatch(__u32 wanted, __u32 protocol)
{
	return (wanted ^ protocol) * wanted;
}

XNAT_INLINE __u32 rule_mismatch(const struct xnat_rule *rule, __u8 protocol,
				__be32 remote, __u32 now)
{
	return protocol_mismatch(rule->protocol, protocol) |
	       prefix_mismatch(&rule->remote, remote) |
	       (rule->expires - now) >> 31;
}

XNAT_INLINE __u64 outside_mismatch(const struct xnat_rule *rule, __be32 addr,
				   bool shared, __be16 port)
{
	return (__u64)(rule->outside ^ addr) * (rule->outside | !shared) |
	       !addr | range_mismatch(rule->first, rule->last, bpf_ntohs(port));
}

/* Where a new flow from outside goes. `shared`: hosts share its destination. */
XNAT_INLINE bool rule_find_inbound(const struct xnat_policy *policy,
				   __u32 rules, const struct xnat_key *key,
				   bool shared, __u32 now,
				   struct xnat_target *target)
{
	const struct xnat_tuple *tuple = &key->tuple;

	for (__u32 i = 0; i < rules && i < XNAT_MAX_RULES; i++) {
		const struct xnat_rule *rule = &policy->rules[i];

		if (outside_mismatch(rule, tuple->daddr, shared, tuple->dport) |
		    rule_mismatch(rule, key->protocol, tuple->saddr, now))
			continue;
		target->addr = rule->inside;
		target->port =
			bpf_htons((__u16)(bpf_ntohs(tuple->dport) -
					  rule->first + rule->inside_first));
		target->origin = rule->origin;
		return true;
	}
	return false;
}

/* Only these two kinds of rule apply to outbound flows, and reserve their ports. */
XNAT_INLINE __u32 two_way_mismatch(const struct xnat_rule *rule)
{
	return range_mismatch(XNAT_MAP_ADDRESS, XNAT_FORWARD, rule->origin);
}

/* The outside endpoint that a rule gives an inside one. Address 0 is the default. */
XNAT_INLINE bool rule_find_outbound(const struct xnat_policy *policy,
				    __u32 rules, const struct xnat_key *key,
				    __u32 now, struct xnat_target *target)
{
	const struct xnat_tuple *tuple = &key->tuple;

	for (__u32 i = 0; i < rules && i < XNAT_MAX_RULES; i++) {
		const struct xnat_rule *rule = &policy->rules[i];
		const __u16 port = (__u16)(bpf_ntohs(tuple->sport) -
					   rule->inside_first + rule->first);

		if ((rule->inside ^ tuple->saddr) | two_way_mismatch(rule) |
		    range_mismatch(rule->first, rule->last, port) |
		    rule_mismatch(rule, key->protocol, tuple->daddr, now))
			continue;
		target->addr = rule->outside;
		target->port = bpf_htons(port);
		target->origin = rule->origin;
		return true;
	}
	return false;
}

/* Whether a port of a shared address is a rule's, for whichever remote host. */
XNAT_INLINE bool rule_reserves(const struct xnat_policy *policy, __u32 rules,
			       __u8 protocol, __be32 addr, __be16 port,
			       __u32 now)
{
	for (__u32 i = 0; i < rules && i < XNAT_MAX_RULES; i++) {
		const struct xnat_rule *rule = &policy->rules[i];

		if (!(outside_mismatch(rule, addr, true, port) |
		      two_way_mismatch(rule) |
		      rule_mismatch(rule, protocol, rule->remote.addr, now)))
			return true;
	}
	return false;
}

XNAT_INLINE bool prefixes_contain(const struct xnat_prefix *prefixes,
				  __u32 count, __be32 addr)
{
	for (__u32 i = 0; i < count && i < XNAT_MAX_PREFIXES; i++)
		if (!prefix_mismatch(&prefixes[i], addr))
			return true;
	return false;
}

/* Whether the owner has exempted this pair of hosts from translation. */
XNAT_INLINE bool policy_exempts(const struct xnat_policy *policy,
				const volatile struct xnat_lengths *lengths,
				__be32 inside, __be32 remote)
{
	return (lengths->nat_from &&
		!prefixes_contain(policy->lists.nat_from, lengths->nat_from,
				  inside)) ||
	       prefixes_contain(policy->lists.no_nat_to, lengths->no_nat_to,
				remote);
}

/* A host or a port may match at either end of `tuple`. */
XNAT_INLINE bool any_match(const struct xnat_match *matches, __u32 count,
			   const struct xnat_tuple *tuple, __u8 protocol,
			   __u32 mark)
{
	for (__u32 i = 0; i < count && i < XNAT_MAX_MATCHES; i++) {
		const struct xnat_match *match = &matches[i];

		if (!((__u64)prefix_mismatch(&match->host, tuple->saddr) *
			      prefix_mismatch(&match->host, tuple->daddr) |
		      (range_mismatch(match->first, match->last,
				      bpf_ntohs(tuple->sport)) &
		       range_mismatch(match->first, match->last,
				      bpf_ntohs(tuple->dport))) |
		      protocol_mismatch(match->protocol, protocol) |
		      ((mark ^ match->mark) & match->mark_mask)))
			return true;
	}
	return false;
}

XNAT_INLINE bool ranges_contain(const struct xnat_range *ranges, __u32 count,
				__u32 value)
{
	for (__u32 i = 0; i < count && i < XNAT_MAX_PORT_RANGES; i++)
		if (!range_mismatch(ranges[i].first, ranges[i].last, value))
			return true;
	return false;
}
