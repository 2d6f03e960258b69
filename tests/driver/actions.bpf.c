// SPDX-License-Identifier: GPL-2.0-only
/* Does with each frame what its UDP port asks: see frames.h. */
#include <linux/bpf.h>
#include <linux/in.h>
#include <linux/pkt_cls.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "frames.h"

#define NO_VERDICT 99
#define NO_IFINDEX 9999
#define GROWTH 1000

/* The other port, by the last byte of a port's own MAC address. */
struct {
	__uint(type, BPF_MAP_TYPE_DEVMAP);
	__uint(max_entries, 3);
	__type(key, __u32);
	__type(value, __u32);
} other_port SEC(".maps");

struct frame {
	struct ethhdr eth;
	struct datagram datagram;
} __attribute__((packed));

static __always_inline void *pointer(__u32 field)
{
	return (void *)(long)field; /* NOLINT(performance-no-int-to-ptr) */
}

static __always_inline struct frame *frame_at(__u32 data, __u32 data_end)
{
	struct frame *frame = pointer(data);

	return (void *)(frame + 1) <= pointer(data_end) ? frame : NULL;
}

static __always_inline int action_of(const struct frame *frame)
{
	if (frame->eth.h_proto != bpf_htons(ETH_P_IP) ||
	    frame->datagram.ip.protocol != IPPROTO_UDP)
		return ACTION_PASS;
	return bpf_ntohs(frame->datagram.udp.dest) - FIRST_PORT;
}

static __always_inline int redirect(const struct frame *frame)
{
	return (int)bpf_redirect_map(&other_port,
				     frame->eth.h_dest[ETH_ALEN - 1], 0);
}

static __always_inline int push(struct xdp_md *ctx, int verdict)
{
	struct encap *encap;

	if (bpf_xdp_adjust_head(ctx, -ENCAP_BYTES))
		return XDP_ABORTED;
	encap = pointer(ctx->data);
	if ((void *)(encap + 1) > pointer(ctx->data_end))
		return XDP_ABORTED;
	__builtin_memset(encap, ENCAP_FILLER, sizeof(*encap));
	encap->eth.h_proto = bpf_htons(ENCAP_TYPE);
	return verdict;
}

static __always_inline int add_metadata(struct xdp_md *ctx, __u32 number)
{
	__u32 *metadata;

	if (bpf_xdp_adjust_meta(ctx, -(int)sizeof(*metadata)))
		return XDP_ABORTED;
	metadata = pointer(ctx->data_meta);
	if ((void *)(metadata + 1) > pointer(ctx->data))
		return XDP_ABORTED;
	*metadata = ~number;
	return XDP_PASS;
}

SEC("xdp")
int act(struct xdp_md *ctx)
{
	const struct frame *frame = frame_at(ctx->data, ctx->data_end);

	if (frame && frame->eth.h_proto == bpf_htons(ENCAP_TYPE)) {
		bpf_xdp_adjust_head(ctx, ENCAP_BYTES);
		frame = frame_at(ctx->data, ctx->data_end);
	}
	if (!frame)
		return XDP_PASS;

	switch (action_of(frame)) {
	case ACTION_DROP:
		return XDP_DROP;
	case ACTION_TX:
		return XDP_TX;
	case ACTION_ABORT:
		return XDP_ABORTED;
	case ACTION_REDIRECT:
		return redirect(frame);
	case ACTION_INVALID:
		return NO_VERDICT;
	case ACTION_NOWHERE:
		return (int)bpf_redirect(NO_IFINDEX, 0);
	case ACTION_PUSH:
		return push(ctx, redirect(frame));
	case ACTION_GROW:
		return bpf_xdp_adjust_tail(ctx, GROWTH) ? XDP_DROP : XDP_TX;
	case ACTION_META:
		return add_metadata(ctx, frame->datagram.number);
	default:
		return XDP_PASS;
	}
}

SEC("tc")
int need_metadata(struct __sk_buff *skb)
{
	const struct frame *frame = frame_at(skb->data, skb->data_end);
	const __u32 *metadata = pointer(skb->data_meta);

	if (!frame || action_of(frame) != ACTION_META)
		return TC_ACT_OK;
	if ((void *)(metadata + 1) > pointer(skb->data) ||
	    *metadata != ~frame->datagram.number)
		return TC_ACT_SHOT;
	return TC_ACT_OK;
}

char LICENSE[] SEC("license") = "GPL";
