/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Internet checksums (RFC 1071, 1624). They are sums modulo 0xffff of 16-bit words
 * in either byte order, so nothing here swaps bytes. A delta is what a change adds
 * to a checksum field, from 0 to 0xfffe.
 */
#pragma once

#include "proto/headers.h"

/* The TTL shares a word with the protocol, and comes first in it. */
#define TTL_DELTA bpf_htons(0x0100)

INLINE __u32 sum_halves(__u32 word)
{
	return (word & 0xffff) + (word >> 16);
}

INLINE __u16 sum_fold(__u32 sum)
{
	return (__u16)sum_halves(sum_halves(sum));
}

INLINE __u16 checksum_of(void *bytes, __u32 size)
{
	return (__u16)~sum_fold(bpf_csum_diff(NULL, 0, bytes, size, 0));
}

/* Leaves the sum of both halves in the high one, in one instruction. */
#define ADD_HALVES 0x10001U

/* For a sum of a few words, not all zero. */
INLINE bool sum_is_zero(__u32 sum)
{
	return sum * ADD_HALVES >= 0xffff0000;
}

/* Gives 0 for zero, as a checksum computed afresh does. */
INLINE __u16 checksum_add(__u32 checksum, __u32 delta)
{
	const __u32 sum = checksum + delta;

	return (__u16)(sum + ((sum + 1) >> 16));
}

/* Gives 0xffff for zero: in UDP, 0 means that there is no checksum. */
INLINE __u16 udp_checksum_add(__u32 checksum, __u32 delta)
{
	return (checksum + delta) * ADD_HALVES >> 16;
}

INLINE __u16 delta_between(__u32 old_sum, __u32 new_sum)
{
	return checksum_add(sum_fold(old_sum + (__u16)~sum_fold(new_sum)), 0);
}

INLINE __u16 delta_negated(__u16 delta)
{
	return delta ? ~delta : 0;
}

INLINE __u32 address_sum(const struct xnat_tuple *tuple)
{
	return sum_halves(tuple->saddr) + sum_halves(tuple->daddr);
}

INLINE __u16 addresses6_sum(const struct xnat_addresses6 *addresses)
{
	const __u16 *half = (const void *)addresses;
	__u32 sum = 0;

#pragma unroll
	for (__u32 i = 0; i < sizeof(*addresses) / sizeof(*half); i++)
		sum += half[i];
	return sum_fold(sum);
}

INLINE __u16 address_delta(const struct xnat_tuple *from,
			   const struct xnat_tuple *to)
{
	return delta_between(address_sum(from), address_sum(to));
}

INLINE __u16 port_delta(const struct xnat_tuple *from,
			const struct xnat_tuple *to)
{
	return delta_between(from->sport + from->dport, to->sport + to->dport);
}

/* ICMP's checksum covers no addresses. */
INLINE __u16 transport_delta(const struct xnat_key *from,
			     const struct xnat_tuple *to)
{
	const __u16 ports = port_delta(&from->tuple, to);

	if (from->protocol == IPPROTO_ICMP)
		return ports;
	return checksum_add(ports, address_delta(&from->tuple, to));
}

INLINE __u32 checksum_offset(__u8 protocol)
{
	if (protocol == IPPROTO_TCP)
		return offsetof(struct tcp_header, checksum);
	return protocol == IPPROTO_UDP ? offsetof(struct udp_header, checksum)
				       : offsetof(struct icmp_header, checksum);
}

/* `address_sum` is the sum of the two addresses, which the caller already has. */
INLINE bool ip_checksum_is_valid(const struct iphdr *ip, __u32 address_sum)
{
	const __u16 *word = (const void *)ip;

	return sum_is_zero(word[0] + word[1] + word[2] + word[3] + word[4] +
			   word[5] + address_sum);
}

/*
 * Whether `checksum` is only the pseudo-header's sum, as a sender leaves it for
 * hardware to finish. Only a packet that keeps its skb is ever finished. One
 * finished checksum in 65,535 looks the same, and merely takes the slow path.
 * `sum` is that of the addresses and IPv4's total length.
 */
INLINE bool is_pseudo_sum(__u32 sum, __u16 protocol, __u32 checksum)
{
	const __u32 constant = bpf_htons(protocol) + 2 * 0xffff -
			       bpf_htons(sizeof(struct iphdr));

	return sum_is_zero(sum + constant - checksum);
}
