/* SPDX-License-Identifier: GPL-2.0-only */
/* Protocol headers, as they lie in a packet. */
#pragma once

#include "proto/barrier.h"

#define IP_DF bpf_htons(0x4000)
#define IP_MF bpf_htons(0x2000)
#define IP_OFFSET bpf_htons(0x1fff)
#define ECN_BITS 3

enum {
	ECN_NONE,
	ECN_ECT1,
	ECN_ECT0,
	ECN_CE
};

enum {
	TCP_FIN = 0x01,
	TCP_SYN = 0x02,
	TCP_RST = 0x04,
	TCP_ACK = 0x10,
};

enum {
	ICMP_ECHO_REPLY = 0,
	ICMP_UNREACHABLE = 3,
	ICMP_REDIRECT = 5,
	ICMP_ECHO_REQUEST = 8,
	ICMP_TIME_EXCEEDED = 11,
	ICMP_PARAMETER_PROBLEM = 12,
	ICMP_TIMESTAMP_REQUEST = 13,
	ICMP_MASK_REQUEST = 17,
};

enum {
	ICMP6_LAST_ERROR = 4,
	ICMP6_ECHO_REQUEST = 128,
	ICMP6_ECHO_REPLY = 129,
};

/* The traffic class without ECN, and the flow label. */
#define IP6_CLASS bpf_htonl(0x0fcfffff)

struct ip6_header {
	__be32 flow;
	__be16 payload;
	__u8 next;
	__u8 hops;
	struct xnat_addresses6 addresses;
};

struct tcp_header {
	__be16 sport;
	__be16 dport;
	__be32 sequence;
	__be32 acknowledged;
	__u8 offset; /* in words, in the high four bits */
	__u8 flags;
	__be16 window;
	__u16 checksum;
	__be16 urgent;
};

#define TCP_OPTION_END 0
#define TCP_OPTION_NOP 1
#define TCP_OPTION_MSS 2

struct mss_option {
	__u8 kind;
	__u8 size;
	__be16 mss;
};

struct udp_header {
	__be16 sport;
	__be16 dport;
	__be16 length;
	__u16 checksum;
};

struct icmp_header {
	__u8 type;
	__u8 code;
	__u16 checksum;
	__be16 id;
	__be16 sequence;
};

union transport {
	struct tcp_header tcp;
	struct udp_header udp;
	struct icmp_header icmp;
};

/* A MAC address as words, since the compiler moves an array a byte at a time. */
struct mac {
	__u32 head;
	__u16 tail;
};

/* struct ethhdr is packed, and would be read a byte at a time. */
INLINE __be16 eth_type(const struct ethhdr *eth)
{
	return ((const __be16 *)eth)[offsetof(struct ethhdr, h_proto) / 2];
}

INLINE bool mac_equal(const void *a, const void *b)
{
	const struct mac *left = a, *right = b;

	return left->head == right->head && left->tail == right->tail;
}

INLINE void mac_copy(void *to, const void *from)
{
	/* Two bytes at a time, since the stack allows no unaligned access. */
#pragma unroll
	for (int i = 0; i < ETH_ALEN / 2; i++)
		((__u16 *)to)[i] = ((const __u16 *)from)[i];
}

/* Copies a destination MAC and the source MAC after it. */
INLINE void macs_copy(void *to, const void *from)
{
	TWO_WORDS(to) = TWO_WORDS(from);
	WORD(to + 8) = WORD(from + 8);
}

INLINE bool mac_is_zero(const void *mac)
{
	const __u16 *half = mac;

	return !(half[0] | half[1] | half[2]);
}

INLINE bool is_ip6(const struct ip6_header *ip)
{
	return *(const __u8 *)ip >> 4 == 6;
}

INLINE bool is_extension_header(__u8 protocol)
{
	/* Hop-by-hop, routing, fragment, AH and destination options. */
	const __u64 known =
		1ULL << 0 | 1ULL << 43 | 1ULL << 44 | 1ULL << 51 | 1ULL << 60;

	return protocol < 64 && known >> protocol & 1;
}

INLINE bool addresses6_are_routable(const struct xnat_addresses6 *addresses)
{
	return is_routable6(&addresses->end[0]) &&
	       is_routable6(&addresses->end[1]);
}

INLINE __u32 address6_differs(const struct xnat_address6 *a,
			      const struct xnat_address6 *b)
{
	return (a->word[0] ^ b->word[0]) | (a->word[1] ^ b->word[1]) |
	       (a->word[2] ^ b->word[2]) | (a->word[3] ^ b->word[3]);
}

INLINE const struct xnat_address6 *
address6_at(const struct xnat_addresses6 *addresses, __u32 end)
{
	return &addresses->end[side_index(end)];
}

/* Whether `packet` has the addresses that this side of the flow `known` sends with. */
INLINE bool addresses6_match(const struct xnat_addresses6 *packet,
			     const struct xnat_addresses6 *known, __u32 side)
{
	return !(address6_differs(&packet->end[0], address6_at(known, side)) |
		 address6_differs(&packet->end[1], address6_at(known, ~side)));
}
