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

INLINE void key_set_addresses(struct xnat_key *key, const struct iphdr *ip)
{
	key->tuple.saddr = ip->saddr;
	key->tuple.daddr = ip->daddr;
	key->protocol = ip->protocol;
	key->echo = XNAT_NOT_ECHO;
	key->pad = 0;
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

INLINE enum xnat_timer protocol_timer(__u8 protocol)
{
	if (protocol == IPPROTO_TCP)
		return XNAT_TIMER_TCP;
	return protocol == IPPROTO_ICMP ? XNAT_TIMER_ICMP : XNAT_TIMER_UDP;
}

/* A reply whose id is 0 may be all zeros, and only 0xffff is its checksum. */
INLINE __be16 echo_id(const struct xnat_tuple *tuple)
{
	return tuple->sport | tuple->dport;
}

INLINE struct xnat_tuple tuple_reversed(const struct xnat_tuple *tuple)
{
	return (struct xnat_tuple){
		.saddr = tuple->daddr,
		.daddr = tuple->saddr,
		.sport = tuple->dport,
		.dport = tuple->sport,
	};
}

INLINE struct xnat_key key_reversed(const struct xnat_key *key)
{
	return (struct xnat_key){
		.tuple = tuple_reversed(&key->tuple),
		.protocol = key->protocol,
		/* Swaps request and reply with no branch for the verifier. */
		.echo = (key->echo << 1 | key->echo >> 1) & 3,
	};
}

INLINE bool tuple_equal(const struct xnat_tuple *a, const struct xnat_tuple *b)
{
	return !((a->saddr ^ b->saddr) | (a->daddr ^ b->daddr) |
		 (*(const __u32 *)&a->sport ^ *(const __u32 *)&b->sport));
}

INLINE bool key_equal(const struct xnat_key *a, const struct xnat_key *b)
{
	return tuple_equal(&a->tuple, &b->tuple) &&
	       !((a->protocol ^ b->protocol) | (a->echo ^ b->echo));
}
