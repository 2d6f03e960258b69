/* SPDX-License-Identifier: GPL-2.0-only */
/* The key that names a packet's flow. */
#pragma once

#include "proto/headers.h"

/* A struct xnat_key, as four words. */
struct key_words {
	__u32 saddr, daddr, ports, kind;
};

INLINE struct key_words *words_of(const struct xnat_key *key)
{
	return (struct key_words *)key;
}

INLINE bool words_equal(const struct key_words *a, const struct key_words *b)
{
	return is_zero((a->ports ^ b->ports) | (a->saddr ^ b->saddr) |
		       (a->daddr ^ b->daddr) | (a->kind ^ b->kind));
}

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

/* An ICMP query's identifier stands as one of the ports, and the other is 0. */
INLINE __be16 echo_id(const struct xnat_tuple *tuple)
{
	return tuple->sport | tuple->dport;
}

INLINE bool tuple_equal(const struct xnat_tuple *a, const struct xnat_tuple *b)
{
	return !((a->saddr ^ b->saddr) | (a->daddr ^ b->daddr) |
		 (*(const __u32 *)&a->sport ^ *(const __u32 *)&b->sport));
}
