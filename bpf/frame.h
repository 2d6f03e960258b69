/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The fast path that XDP and TC share: a plain frame, read and written in
 * place. Whatever it declines is still untouched.
 */
#pragma once

#include "checksum.h"
#include "wire.h"

#define TCP_CHANGES_STATE (TCP_SYN | TCP_FIN | TCP_RST)

/* Words, since the compiler moves an array of bytes a byte at a time. */
struct macs {
	__u32 word[3];
};

struct mac {
	__u32 head;
	__u16 tail;
};

struct frame {
	struct ethhdr *eth;
	struct iphdr *ip;
	union transport *l4;
	__u32 length; /* of the IP packet */
	__u32 protocol; /* 0 if it has no header that the fast path reads */
};

/* IPv4 with no options, a TTL to spend, and 8 bytes after its header. */
INLINE bool frame_parse(struct frame *frame, void *data, const void *end,
			__u32 size)
{
	frame->eth = data;
	frame->ip = (void *)(frame->eth + 1);
	frame->l4 = (void *)(frame->ip + 1);
	if (unlikely((void *)(&frame->l4->udp + 1) > end ||
		     frame->eth->h_proto != bpf_htons(ETH_P_IP) ||
		     *(__u8 *)frame->ip != 0x45 || frame->ip->ttl <= 1))
		return false;

	frame->length = bpf_ntohs(frame->ip->tot_len);
	frame->protocol = frame->ip->protocol;
	if (likely(frame->length + ETH_HLEN == size))
		return true;

	/* Only the padding up to Ethernet's least size may follow a packet. */
	return size <= ETH_ZLEN && frame->length + ETH_HLEN < size &&
	       frame->length >= (frame->protocol == IPPROTO_TCP ? 40 : 28);
}

INLINE bool frame_is_fragment(const struct frame *frame)
{
	return frame->ip->frag_off & (IP_MF | IP_OFFSET);
}

/* Declines what has no flow of its own, and TCP with any of `declined`. */
INLINE bool frame_key(const struct frame *frame, const void *end, __u8 declined,
		      struct xnat_key *key)
{
	const union transport *l4 = frame->l4;

	if (unlikely(frame_is_fragment(frame)))
		return false;

	key_set_addresses(key, frame->ip);
	if (frame->protocol == IPPROTO_TCP) {
		if (unlikely((void *)(&l4->tcp + 1) > end ||
			     l4->tcp.flags & declined))
			return false;
	} else if (unlikely(frame->protocol != IPPROTO_UDP)) {
		*(__u32 *)&key->tuple.sport = 0;
		return frame->protocol != IPPROTO_ICMP ||
		       key_set_echo(key, &l4->icmp);
	}
	*(__u32 *)&key->tuple.sport = *(const __u32 *)l4;
	return true;
}

INLINE bool hop_is_leased(const struct xnat_hop *hop, __u32 ifindex, __u32 now)
{
	return ONCE(hop->gate) == ifindex &&
	       hop->lease_end - now < XNAT_MAX_LEASE;
}

/* What the kernel checks before it forwards, and XDP runs ahead of. */
INLINE bool frame_is_sound(const struct frame *frame, const __u8 *mac,
			   __u32 address_sum)
{
	const struct mac *to = (const void *)frame->eth;
	const struct mac *ours = (const void *)mac;
	const __u16 *word = (const void *)frame->ip;

	return to->head == ours->head && to->tail == ours->tail &&
	       sum_is_zero(word[0] + word[1] + word[2] + word[3] + word[4] +
			   word[5] + address_sum);
}

/*
 * A sender that leaves the checksum to hardware puts the pseudo-header's sum
 * in its place. Only a packet that keeps its skb is ever finished. One
 * finished checksum in 65,535 looks the same, and merely takes the long way.
 */
INLINE bool is_unfinished(const struct frame *frame, const struct xnat_hop *hop,
			  __u32 checksum, __u16 protocol)
{
	const __u32 constant = bpf_htons(protocol) + 2 * 0xffff -
			       bpf_htons(sizeof(struct iphdr));

	return sum_is_zero(hop->address_sum + frame->ip->tot_len + constant -
			   checksum);
}

/* Finishes an IP header whose addresses are in place. */
INLINE void frame_forward(const struct frame *frame, const struct xnat_hop *hop,
			  __u32 ip_delta)
{
	frame->ip->ttl--;
	frame->ip->check = checksum_add(frame->ip->check, ip_delta);
	*(struct macs *)frame->eth = *(const struct macs *)hop->dmac;
}

INLINE void frame_set_ports(const struct frame *frame,
			    const struct xnat_half *half)
{
	*(__u32 *)frame->l4 = *(const __u32 *)&half->to.sport;
}

/* The last way out, then the first write. */
INLINE enum xnat_outcome frame_translate_l4(const struct frame *frame,
					    const void *end,
					    const struct xnat_half *half)
{
	union transport *l4 = frame->l4;
	__u32 checksum;

	if (frame->protocol == IPPROTO_UDP) {
		checksum = l4->udp.checksum;
		if (likely(checksum)) {
			if (unlikely(is_unfinished(frame, &half->hop, checksum,
						   IPPROTO_UDP)))
				return XNAT_PASS_UNFINISHED;
			l4->udp.checksum =
				udp_checksum_add(checksum, half->l4_delta);
		}
		frame_set_ports(frame, half);
	} else if (likely(frame->protocol == IPPROTO_TCP)) {
		if (unlikely((void *)(&l4->tcp + 1) > end))
			return XNAT_PASS_UNUSUAL;
		checksum = l4->tcp.checksum;
		if (unlikely(is_unfinished(frame, &half->hop, checksum,
					   IPPROTO_TCP)))
			return XNAT_PASS_UNFINISHED;
		l4->tcp.checksum = checksum_add(checksum, half->l4_delta);
		frame_set_ports(frame, half);
	} else if (frame->protocol == IPPROTO_ICMP) {
		l4->icmp.id = echo_id(&half->to);
		checksum = checksum_add(l4->icmp.checksum, half->l4_delta);
		l4->icmp.checksum = checksum || l4->icmp.id ? checksum : 0xffff;
	}
	return XNAT_CONTINUE;
}

INLINE bool frame_is_unfinished(const struct frame *frame, const void *end,
				const struct xnat_hop *hop)
{
	const union transport *l4 = frame->l4;

	if (frame->protocol == IPPROTO_UDP)
		return is_unfinished(frame, hop, l4->udp.checksum, IPPROTO_UDP);
	return frame->protocol == IPPROTO_TCP &&
	       (void *)(&l4->tcp + 1) <= end &&
	       is_unfinished(frame, hop, l4->tcp.checksum, IPPROTO_TCP);
}

/* Names the reason for a frame that is longer than `mtu`. */
INLINE enum xnat_outcome frame_misfit(const struct frame *frame,
				      const void *end,
				      const struct xnat_hop *hop, __u32 mtu)
{
	if (frame_is_unfinished(frame, end, hop))
		return XNAT_PASS_UNFINISHED;
	return mtu ? XNAT_PASS_TOO_BIG : XNAT_PASS_TC_EGRESS;
}

/* Rewrites a frame of a leased half, ready for its egress. */
INLINE enum xnat_outcome frame_carry(const struct frame *frame, const void *end,
				     struct xnat_half *half, __u32 mtu)
{
	enum xnat_outcome outcome;

	if (unlikely(!frame_is_sound(frame, half->hop.gate_mac,
				     half->hop.address_sum)))
		return XNAT_PASS_UNUSUAL;
	if (unlikely(frame->length > mtu))
		return frame_misfit(frame, end, &half->hop, mtu);
	outcome = frame_translate_l4(frame, end, half);
	if (unlikely(outcome != XNAT_CONTINUE))
		return outcome;

	frame->ip->saddr = half->to.saddr;
	frame->ip->daddr = half->to.daddr;
	frame_forward(frame, &half->hop, half->ip_delta);
	half->packets++;
	half->bytes += frame->length;
	return XNAT_CONTINUE;
}
