/* SPDX-License-Identifier: GPL-2.0-only */
/* Clamping TCP's MSS to the path, since many networks lose ICMP's "too big". */
#pragma once

#include "rewrite.h"
#include "visit.h"

#define TCP_OPTION_END 0
#define TCP_OPTION_NOP 1
#define TCP_OPTION_MSS 2
/* Enough for 40 bytes of padding. */
#define MOST_TCP_OPTIONS 37

struct mss_option {
	__u8 kind;
	__u8 size;
	__be16 mss;
};

INLINE void mtu_lower(struct work *work, __u32 mtu)
{
	if (mtu < work->mtu)
		work->mtu = mtu;
	barrier();
}

/*
 * The links count too, as a rule on marks may have chosen another route. `side`
 * is 1 for the way back.
 */
INLINE void mtu_lower_by(const struct visit *visit, __u32 ifindex,
			 const struct xnat_tuple *tuple, __u32 side)
{
	struct work *work = visit->work;
	const struct packet *packet = &work->packet;

	mtu_lower(work, link_mtu(visit->run.ctx, ifindex));
	route_ask(&work->route, ifindex, tuple, IPPROTO_TCP, packet->class);
	if (packet_is_ipv6(packet))
		route_ask_ipv6(&work->route, &packet->addresses, side,
			       packet->class);
	if (route_answer(&work->route, visit->run.ctx, 0))
		mtu_lower(work, work->route.fib.mtu_result);
}

/* Leaves `work->slot` at the option. */
INLINE bool mss_find(const struct visit *visit, struct mss_option *option)
{
	struct work *work = visit->work;
	const struct packet *packet = &work->packet;

	work->slot = packet->l4 + sizeof(struct tcp_header);
	for (int i = 0; i < MOST_TCP_OPTIONS; i++) {
		__u32 is_nop;

		barrier();
		if (work->slot + sizeof(*option) >
			    packet->l4 + packet->tcp_size ||
		    bpf_skb_load_bytes(visit->run.ctx, work->slot, option,
				       sizeof(*option)))
			return false;
		if (!(option->kind & ~TCP_OPTION_MSS))
			return option->kind != TCP_OPTION_END &&
			       option->size == sizeof(*option);
		/* All ones or none: a branch would double the verifier's walk. */
		is_nop = (option->kind ^ TCP_OPTION_NOP) - 1;
		barrier_var(is_nop);
		is_nop = (__u32)((__s32)is_nop >> 31);
		work->slot += (1 & is_nop) | (option->size & ~is_nop);
	}
	return false;
}

/* `tuple` is the packet's as the kernel routes it, from `in` to `out`. */
INLINE bool mss_clamp(const struct visit *visit, const struct xnat_tuple *tuple,
		      __u32 in, __u32 out)
{
	const struct xnat_tuple back = tuple_reversed(tuple);
	struct work *work = visit->work;
	const struct packet *packet = &work->packet;
	struct mss_option option;
	__u16 delta;
	__be16 mss;

	if (!features.mss_clamp || !(packet->tcp_flags & TCP_SYN) ||
	    is_later_fragment(packet))
		return true;
	work->mtu = 0xffff;
	mtu_lower_by(visit, in, tuple, 0);
	mtu_lower_by(visit, out, &back, 1);
	work->mtu -= sizeof(struct iphdr) * (1 + packet->key.ipv6) +
		     sizeof(struct tcp_header);
	if (!mss_find(visit, &option) || bpf_ntohs(option.mss) <= work->mtu)
		return true;

	mss = bpf_htons(work->mtu);
	delta = delta_between(option.mss, mss);
	/* A word at an odd place adds to the checksum with its bytes swapped. */
	if ((work->slot - packet->l4) & 1)
		delta = __builtin_bswap16(delta);
	return !(l4_checksum_add(visit->run.ctx,
				 packet->l4 +
					 offsetof(struct tcp_header, checksum),
				 delta, 0) |
		 bpf_skb_store_bytes(visit->run.ctx,
				     work->slot +
					     offsetof(struct mss_option, mss),
				     &mss, sizeof(mss), 0));
}
