/* SPDX-License-Identifier: GPL-2.0-only */
/* What the datapath and the loader must agree on about addresses and protocols. */
#pragma once

#include <stdbool.h>

#ifdef __bpf__
#include <linux/in.h>
#else
#include <netinet/in.h>
#endif

#include <bpf/bpf_endian.h>

#include <xnat/flow.h>

#define XNAT_INLINE static inline __attribute__((always_inline, unused))

#define XNAT_ICMP6 58

#define XNAT_CLOCK_SLACK (1U << 16)

/*
 * Whether more than `span` jiffies have passed since `then`. A stamp may lie a
 * little ahead of `now`; the slack keeps that from looking like a whole turn of
 * the clock.
 */
XNAT_INLINE bool older_than(__u32 then, __u32 span, __u32 now)
{
	return now - then + XNAT_CLOCK_SLACK > span + XNAT_CLOCK_SLACK;
}

XNAT_INLINE __u16 short_stamp(__u32 now)
{
	return (__u16)(now >> XNAT_STAMP_SHIFT);
}

/* In jiffies. It wraps after four minutes or more. */
XNAT_INLINE __u32 short_stamp_age(__u16 stamp, __u32 now)
{
	return (__u32)(__u16)(short_stamp(now) - stamp) << XNAT_STAMP_SHIFT;
}

/* Not 0/8, 127/8, multicast or the limited broadcast. */
XNAT_INLINE bool is_unicast(__be32 addr)
{
	const __u32 first = bpf_ntohl(addr) >> 24;

	return first && first != 127 && first >> 4 != 0xe && addr != ~0U;
}

/* Not multicast, link-local, loopback, unspecified or IPv4 in disguise. */
XNAT_INLINE bool is_routable6(const struct xnat_address6 *addr)
{
	const __u32 first = bpf_ntohl(addr->word[0]);

	return first && first >> 24 != 0xff && first >> 22 != 0xfe80 >> 6;
}

XNAT_INLINE __be32 address6_folded(const struct xnat_address6 *addr)
{
	const __be32 *word = addr->word;

	return ((word[0] * 0x9e3779b1U + word[1]) * 0x85ebca6bU +
		bpf_ntohl(word[2])) *
		       0xc2b2ae35U +
	       word[3];
}

XNAT_INLINE bool is_icmp(__u8 protocol)
{
	return protocol == IPPROTO_ICMP || protocol == XNAT_ICMP6;
}

/* An ICMP query's identifier counts as a port. Other flows have ports of 0. */
XNAT_INLINE bool has_ports(__u8 protocol)
{
	return protocol == IPPROTO_TCP || protocol == IPPROTO_UDP ||
	       protocol == IPPROTO_ICMP;
}

/* Their checksums cover the addresses, and xnat does not update those. */
XNAT_INLINE bool is_untranslatable(__u8 protocol)
{
	return protocol == IPPROTO_DCCP || protocol == IPPROTO_UDPLITE;
}

XNAT_INLINE enum xnat_timer protocol_timer(__u8 protocol)
{
	if (protocol == IPPROTO_TCP)
		return XNAT_TIMER_TCP;
	return protocol == IPPROTO_ICMP ? XNAT_TIMER_ICMP : XNAT_TIMER_UDP;
}

XNAT_INLINE struct xnat_tuple tuple_reversed(const struct xnat_tuple *tuple)
{
	return (struct xnat_tuple){
		.saddr = tuple->daddr,
		.daddr = tuple->saddr,
		.sport = tuple->dport,
		.dport = tuple->sport,
	};
}

XNAT_INLINE struct xnat_key key_reversed(const struct xnat_key *key)
{
	return (struct xnat_key){
		.tuple = tuple_reversed(&key->tuple),
		.protocol = key->protocol,
		/* Swaps request and reply with no branch for the verifier. */
		.echo = (key->echo << 1 | key->echo >> 1) & 3,
		.ipv6 = key->ipv6,
	};
}

XNAT_INLINE __u32 key_ports(const struct xnat_key *key)
{
	return key->tuple.sport | (__u32)key->tuple.dport << 16;
}

/* What prefixes and ports are matched against: an IPv6 address counts as 0.0.0.0. */
XNAT_INLINE struct xnat_tuple key_matched_tuple(const struct xnat_key *key,
						struct xnat_tuple tuple)
{
	tuple.saddr &= key->ipv6 - 1;
	tuple.daddr &= key->ipv6 - 1;
	return tuple;
}

/* A packet from `side` as the kernel sees it: between the true endpoints. */
XNAT_INLINE struct xnat_tuple flow_inside_tuple(const struct xnat_flow *flow,
						__u32 side)
{
	const struct xnat_tuple *from, *to;

	/* Hides the range from the compiler, so the mask stays for the verifier. */
	__asm__ volatile("" : "+r"(side));
	from = &flow->key[side & 1].tuple;
	to = &flow->key[~side & 1].tuple;
	return (struct xnat_tuple){ from->saddr, to->saddr, from->sport,
				    to->sport };
}
