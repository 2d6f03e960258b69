/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Fragmenting a carried flow's packet that is too big for its next hop. The
 * kernel would do it, but only after a firewall that has forgotten the flow.
 *
 * BPF can send a copy, but not part of one. So each copy goes out whole under
 * the header of its first piece, and the egress program cuts it to that length.
 */
#pragma once

#include "send.h"
#include "visit.h"

/* A jumbo frame, in pieces of 576 bytes. */
#define MOST_PIECES 17
/* bpf_skb_adjust_room takes no more at a time. */
#define LARGEST_PIECE 4088

INLINE __u32 piece_size(const struct work *work)
{
	const __u32 room = work->route.fib.mtu_result - sizeof(struct iphdr);

	return room < LARGEST_PIECE ? room & ~7 : LARGEST_PIECE;
}

/* A checksum that was left to hardware must be finished first, by the kernel. */
INLINE bool checksum_looks_unfinished(struct __sk_buff *skb,
				      const struct packet *packet)
{
	const __u8 protocol = packet->key.protocol;
	__u16 checksum;

	return !packet->fragment &&
	       (protocol == IPPROTO_TCP || protocol == IPPROTO_UDP) &&
	       packet_read(skb, packet, packet->l4 + checksum_offset(protocol),
			   &checksum, sizeof(checksum)) &&
	       sum_fold(address_sum(&packet->key.tuple) + bpf_htons(protocol) +
			bpf_htons(packet->end - packet->l4)) == checksum;
}

INLINE bool packet_may_be_split(const struct visit *in)
{
	const struct work *work = in->work;
	const struct packet *packet = &work->packet;

	return packet->may_fragment && packet->segments == 1 &&
	       work->route.resolved &&
	       work->route.fib.mtu_result >= ETH_MIN_MTU &&
	       packet->end - packet->l4 <= MOST_PIECES * piece_size(work) &&
	       !checksum_looks_unfinished(in->run.ctx, packet);
}

/* Gives the header at `l3` another length and offset. */
INLINE long piece_label(struct __sk_buff *skb, __u32 l3, __u32 size,
			__be16 fragment)
{
	struct iphdr ip;

	if (bpf_skb_load_bytes(skb, l3, &ip, sizeof(ip)))
		return -EFAULT;
	ip.tot_len = bpf_htons(sizeof(ip) + size);
	ip.frag_off = fragment;
	ip.check = 0;
	ip.check = checksum_of(&ip, sizeof(ip));
	return bpf_skb_store_bytes(skb, l3, &ip, sizeof(ip), 0);
}

/* Sends all but the last piece of an addressed packet, and leaves it as that. */
INLINE bool packet_split(const struct visit *in)
{
	struct work *work = in->work;
	struct packet *packet = &work->packet;
	struct __sk_buff *skb = in->run.ctx;

	work->mtu = piece_size(work);
	work->slot = packet->end - packet->l4;
	packet->l3 = skb->len - (packet->end - packet->l3);
	for (int i = 0; i < MOST_PIECES; i++) {
		barrier();
		if (work->slot + sizeof(struct iphdr) <=
		    work->route.fib.mtu_result)
			break;
		skb->cb[TAG_WORD] = ~features.offload_tag;
		if (piece_label(skb, packet->l3, work->mtu,
				packet->fragment | IP_MF))
			return false;
		bpf_clone_redirect(skb, work->route.fib.ifindex, 0);
		if (bpf_skb_adjust_room(skb, -work->mtu, BPF_ADJ_ROOM_NET, 0))
			return false;
		work->slot -= work->mtu;
		packet->fragment =
			bpf_htons(bpf_ntohs(packet->fragment) + work->mtu / 8);
	}
	skb_tag(skb);
	return !piece_label(skb, packet->l3, work->slot, packet->fragment);
}

INLINE bool is_uncut_piece(const struct __sk_buff *skb)
{
	return skb->cb[TAG_WORD] == ~features.offload_tag;
}

/* At egress. */
INLINE int piece_cut(struct __sk_buff *skb)
{
	const struct xnat_link *link = link_find(skb->ifindex);
	const __u32 l3 = link ? link->ethernet * ETH_HLEN : 0;
	__be16 length;

	skb->cb[TAG_WORD] = 0;
	return bpf_skb_load_bytes(skb, l3 + offsetof(struct iphdr, tot_len),
				  &length, sizeof(length)) ||
			       bpf_skb_change_tail(skb, l3 + bpf_ntohs(length),
						   0)
		       ? TC_ACT_SHOT
		       : TC_ACT_UNSPEC;
}
