// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs ahead of the egress program while one table takes over from another, and
 * drops what the kernel forwards, so that no flow opens here. Offloaded flows
 * and the router's own packets pass.
 */
#include <linux/ipv6.h>

#include "fwd/transmit.h"
#include "table/counters.h"

char LICENSE[] SEC("license") = "GPL";

/*
 * When it stops dropping, in nanoseconds: the command that attached it may be
 * killed.
 */
const volatile __u64 deadline SEC(".rodata.pause");

/* 0 for what is not IP. */
INLINE __u32 ip_length(struct __sk_buff *skb)
{
	__be16 start[3];

	if (bpf_skb_load_bytes_relative(skb, 0, start, sizeof(start),
					BPF_HDR_START_NET))
		return 0;
	if (skb->protocol == bpf_htons(ETH_P_IPV6))
		return sizeof(struct ipv6hdr) + bpf_ntohs(start[2]);
	return skb->protocol == bpf_htons(ETH_P_IP) ? bpf_ntohs(start[1]) : 0;
}

SEC("tc")
int xnat_pause(struct __sk_buff *skb)
{
	const __u32 tag = skb->cb[XNAT_TAG_WORD];

	if (tag == features.offload_tag || tag == ~features.offload_tag ||
	    !skb->ingress_ifindex || bpf_ktime_get_ns() >= deadline)
		return TC_ACT_UNSPEC;
	count(XNAT_DROP_PAUSED, skb->gso_segs ?: 1, ip_length(skb));
	return TC_ACT_SHOT;
}
