/* SPDX-License-Identifier: GPL-2.0-only */
/* Headers as they lie in a packet, and the key that names their flow. */
#pragma once

#include "base.h"

#define IP_DF bpf_htons(0x4000)
#define IP_MF bpf_htons(0x2000)
#define IP_OFFSET bpf_htons(0x1fff)
#define ECN_BITS 3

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

/* Words, since the compiler moves an array of bytes a byte at a time. */
struct mac {
	__u32 head;
	__u16 tail;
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

/* The compiler would split an access that it knew to be out of line. */
INLINE void *anywhere(const void *pointer)
{
	return (void *)pointer;
}

#define WORD(pointer) (*(__u32 *)anywhere(pointer))
#define TWO_WORDS(pointer) (*(__u64 *)anywhere(pointer))

INLINE void key_set_addresses(struct xnat_key *key, const struct iphdr *ip)
{
	key->tuple.saddr = ip->saddr;
	key->tuple.daddr = ip->daddr;
	key->protocol = ip->protocol;
	key->echo = XNAT_NOT_ECHO;
	key->ipv6 = false;
	key->pad = 0;
}

INLINE void key_set_addresses6(struct xnat_key *key,
			       const struct ip6_header *ip)
{
	key->tuple.saddr = address6_folded(&ip->addresses.end[0]);
	key->tuple.daddr = address6_folded(&ip->addresses.end[1]);
	key->protocol = ip->next;
	key->echo = XNAT_NOT_ECHO;
	key->ipv6 = true;
	key->pad = 0;
}

INLINE bool key_is_ipv6(const struct xnat_key *key)
{
	return features.ipv6 && key->ipv6;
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
	/* Hides the range from the compiler, so the mask stays for the verifier. */
	barrier_var(end);
	return &addresses->end[end & 1];
}

/* Whether `packet` has the addresses of one that `known`'s `side` sends. */
INLINE bool addresses6_match(const struct xnat_addresses6 *packet,
			     const struct xnat_addresses6 *known, __u32 side)
{
	return !(address6_differs(&packet->end[0], address6_at(known, side)) |
		 address6_differs(&packet->end[1], address6_at(known, ~side)));
}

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
	/* Halves, as the stack takes no access that is out of line. */
#pragma unroll
	for (int i = 0; i < ETH_ALEN / 2; i++)
		((__u16 *)to)[i] = ((const __u16 *)from)[i];
}

/* A destination and a source. */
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

INLINE void key_set_query(struct xnat_key *key, __be16 id, bool request)
{
	key->echo = request ? XNAT_ECHO_REQUEST : XNAT_ECHO_REPLY;
	key->tuple.sport = request ? id : 0;
	key->tuple.dport = request ? 0 : id;
}

INLINE bool key_set_echo(struct xnat_key *key, const struct icmp_header *icmp)
{
	if (icmp->type != ICMP_ECHO_REQUEST && icmp->type != ICMP_ECHO_REPLY)
		return false;
	key_set_query(key, icmp->id, icmp->type == ICMP_ECHO_REQUEST);
	return true;
}

INLINE bool key_set_echo6(struct xnat_key *key, const struct icmp_header *icmp)
{
	if ((icmp->type & ~1) != ICMP6_ECHO_REQUEST)
		return false;
	key_set_query(key, icmp->id, icmp->type == ICMP6_ECHO_REQUEST);
	return true;
}

/* A reply whose id is 0 may be all zeros, and only 0xffff is its checksum. */
INLINE __be16 echo_id(const struct xnat_tuple *tuple)
{
	return tuple->sport | tuple->dport;
}

INLINE bool tuple_equal(const struct xnat_tuple *a, const struct xnat_tuple *b)
{
	return !((a->saddr ^ b->saddr) | (a->daddr ^ b->daddr) |
		 (*(const __u32 *)&a->sport ^ *(const __u32 *)&b->sport));
}

INLINE bool key_equal(const struct xnat_key *a, const struct xnat_key *b)
{
	return tuple_equal(&a->tuple, &b->tuple) &&
	       !((a->protocol ^ b->protocol) | (a->echo ^ b->echo) |
		 (a->ipv6 ^ b->ipv6));
}
