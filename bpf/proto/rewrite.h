/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The header rewrite, for every path. The fast path writes in place. The slow path
 * writes through the skb helpers, which know about checksum offload and non-linear
 * data. A helper fails only for want of memory, and the packet must then be
 * dropped.
 */
#pragma once

#include "proto/checksum.h"
#include "proto/key.h"

/* Where a packet's headers are. `in_place` is a constant, and costs nothing. */
struct headers {
	bool in_place;
	void *base; /* that the offsets count from: the packet's data, or its skb */
	__u32 l3;
	__u32 l4;
};

/* For a packet with no IP options. */
INLINE struct headers headers_in_place(void *ip)
{
	return (struct headers){ true, ip, 0, sizeof(struct iphdr) };
}

INLINE long field_store(struct headers at, __u32 offset, const void *value,
			const __u32 size)
{
	void *field = at.base + offset;

	if (!at.in_place)
		return bpf_skb_store_bytes(at.base, offset, value, size, 0);
	if (size == sizeof(__u64))
		TWO_WORDS(field) = TWO_WORDS(value);
	else if (size == sizeof(__u32))
		WORD(field) = WORD(value);
	else if (size == sizeof(__u16))
		*(__u16 *)field = *(const __u16 *)value;
	else
		*(__u8 *)field = *(const __u8 *)value;
	return 0;
}

/* To the helpers, replacing `delta` by 0 is adding it to the checksum. */
INLINE long l3_checksum_add(struct headers at, __u16 delta)
{
	const __u32 offset = at.l3 + offsetof(struct iphdr, check);
	__u16 *checksum = at.base + offset;

	if (!at.in_place)
		return bpf_l3_csum_replace(at.base, offset, delta, 0,
					   sizeof(delta));
	*checksum = checksum_add(*checksum, delta);
	return 0;
}

/* `flags` are those of bpf_l4_csum_replace. */
INLINE long l4_checksum_add(struct headers at, __u8 protocol, __u16 delta,
			    __u64 flags)
{
	const __u32 offset = at.l4 + checksum_offset(protocol);
	__u16 *checksum = at.base + offset;

	if (!at.in_place)
		return bpf_l4_csum_replace(at.base, offset, delta, 0,
					   flags | sizeof(delta));
	if (!(flags & BPF_F_MARK_MANGLED_0))
		*checksum = checksum_add(*checksum, delta);
	else if (likely(*checksum) || flags & BPF_F_MARK_ENFORCE)
		*checksum = udp_checksum_add(*checksum ?: 0xffff, delta);
	return 0;
}

/*
 * Zero is written as 0xffff in UDP, where 0 means no checksum, and in an echo
 * with an id of 0, which may be all zeros.
 */
INLINE __u64 zero_flags(__u8 protocol, const struct xnat_tuple *to)
{
	if (protocol == IPPROTO_ICMP && !echo_id(to))
		return BPF_F_MARK_MANGLED_0 | BPF_F_MARK_ENFORCE;
	return protocol == IPPROTO_UDP ? BPF_F_MARK_MANGLED_0 : 0;
}

INLINE long ports_store(struct headers at, __u8 protocol,
			const struct xnat_tuple *to)
{
	const __be16 id = echo_id(to);

	if (protocol == IPPROTO_ICMP)
		return field_store(at, at.l4 + offsetof(struct icmp_header, id),
				   &id, sizeof(id));
	return field_store(at, at.l4, &to->sport, 2 * sizeof(to->sport));
}

INLINE long rewrite_ports(struct headers at, __u8 protocol,
			  const struct xnat_tuple *to, __u16 delta)
{
	const long error =
		l4_checksum_add(at, protocol, delta, zero_flags(protocol, to));

	return error | ports_store(at, protocol, to);
}

INLINE long rewrite_addresses(struct headers at, const struct xnat_tuple *to,
			      __u16 delta)
{
	const long error = l3_checksum_add(at, delta);

	return error | field_store(at, at.l3 + offsetof(struct iphdr, saddr),
				   &to->saddr, 2 * sizeof(to->saddr));
}

/* Writes `ttl` less one. The caller adds TTL_DELTA to the checksum. */
INLINE long rewrite_ttl(struct headers at, __u8 ttl)
{
	return field_store(at, at.l3 + offsetof(struct iphdr, ttl),
			   &(__u8){ ttl - 1 }, sizeof(ttl));
}
